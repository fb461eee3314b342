/** Derives the model description: the usual names, and how each family departs from them. */
@NullMarked
package dev.fewbits.checkpoints.internal.families;

import org.jspecify.annotations.NullMarked;
