/** Quantized matrix multiplication as a request: operands, scale order and accumulator. */
@NullMarked
package dev.fewbits.gemm;

import org.jspecify.annotations.NullMarked;
