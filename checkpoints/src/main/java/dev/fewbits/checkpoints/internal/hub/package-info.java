/** Downloads from a model hub into the shared cache. No API. */
@NullMarked
package dev.fewbits.checkpoints.internal.hub;

import org.jspecify.annotations.NullMarked;
