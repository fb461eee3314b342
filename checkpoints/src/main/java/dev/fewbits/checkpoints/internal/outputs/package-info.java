/** Results that appear whole or not at all, and the files beside them. No API. */
@NullMarked
package dev.fewbits.checkpoints.internal.outputs;

import org.jspecify.annotations.NullMarked;
