/** Numbers and descriptions that people write. No API. */
@NullMarked
package dev.fewbits.checkpoints.internal.text;

import org.jspecify.annotations.NullMarked;
