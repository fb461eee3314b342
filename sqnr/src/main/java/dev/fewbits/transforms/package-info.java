/** Changes to a linear layer that are made before it is quantized. */
@NullMarked
package dev.fewbits.transforms;

import org.jspecify.annotations.NullMarked;
