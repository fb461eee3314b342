/** The one judge of a GEMM's output, which explain, the test kits, the cross-check and the assertions share. Not part of the API. */
@NullMarked
package dev.fewbits.internal.judge;

import org.jspecify.annotations.NullMarked;
