/** How each project stores a quantized layer. No API. */
@NullMarked
package dev.fewbits.checkpoints.internal.layouts;

import org.jspecify.annotations.NullMarked;
