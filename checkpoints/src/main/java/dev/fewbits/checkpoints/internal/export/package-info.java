/** Decides how a model goes into another project's layout, so that it loads, and quantizes its layers. */
@NullMarked
package dev.fewbits.checkpoints.internal.export;

import org.jspecify.annotations.NullMarked;
