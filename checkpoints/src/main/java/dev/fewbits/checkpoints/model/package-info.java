/** What a tensor is in a model. */
@NullMarked
package dev.fewbits.checkpoints.model;

import org.jspecify.annotations.NullMarked;
