/** The order and the scalar definition of a GEMM's arithmetic. Not API. */
@NullMarked
package dev.fewbits.internal.gemm;

import org.jspecify.annotations.NullMarked;
