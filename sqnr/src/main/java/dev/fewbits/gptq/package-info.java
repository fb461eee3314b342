/** Quantizing a layer for the least error in its output: GPTQ, and a search for scales. */
@NullMarked
package dev.fewbits.gptq;

import org.jspecify.annotations.NullMarked;
