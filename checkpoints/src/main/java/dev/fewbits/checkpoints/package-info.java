/** Reading and writing tensor files and checkpoint folders. */
@NullMarked
package dev.fewbits.checkpoints;

import org.jspecify.annotations.NullMarked;
