/** Builds a language model from its config and its tensors, one layer at a time. */
@NullMarked
package dev.fewbits.models.internal.network;

import org.jspecify.annotations.NullMarked;
