/** How other projects' layouts are written, and what their loaders take. */
@NullMarked
package dev.fewbits.checkpoints.internal.writers;

import org.jspecify.annotations.NullMarked;
