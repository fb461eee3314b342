/** Quantized linear layers, forward and backward. */
@NullMarked
package dev.fewbits.linear;

import org.jspecify.annotations.NullMarked;
