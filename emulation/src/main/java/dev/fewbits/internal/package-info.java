/** Arithmetic on shapes and packed bits that the other packages share. Not API. */
@NullMarked
package dev.fewbits.internal;

import org.jspecify.annotations.NullMarked;
