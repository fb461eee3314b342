/** Measuring quantization error. */
@NullMarked
package dev.fewbits.sqnr;

import org.jspecify.annotations.NullMarked;
