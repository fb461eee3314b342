/** Dense row-major tensors in any format. */
@NullMarked
package dev.fewbits.tensor;

import org.jspecify.annotations.NullMarked;
