/** The files that hold tensors, before any layout gives those a role. No API. */
@NullMarked
package dev.fewbits.checkpoints.internal.containers;

import org.jspecify.annotations.NullMarked;
