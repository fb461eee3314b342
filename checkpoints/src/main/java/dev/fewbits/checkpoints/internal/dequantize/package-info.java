/** Turns a checkpoint's codes back into the plain tensors that its loader expects. */
@NullMarked
package dev.fewbits.checkpoints.internal.dequantize;

import org.jspecify.annotations.NullMarked;
