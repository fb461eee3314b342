/** Walking a tensor as f32 rows. Not part of the API. */
@NullMarked
package dev.fewbits.internal.rows;

import org.jspecify.annotations.NullMarked;
