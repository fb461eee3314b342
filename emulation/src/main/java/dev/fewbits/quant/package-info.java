/** Quantization schemes as data, and the tensors that they produce. */
@NullMarked
package dev.fewbits.quant;

import org.jspecify.annotations.NullMarked;
