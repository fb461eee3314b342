/** The operations that transformers share, in f32 with the same bits on any machine, each with its gradient. */
@NullMarked
package dev.fewbits.models.internal.ops;

import org.jspecify.annotations.NullMarked;
