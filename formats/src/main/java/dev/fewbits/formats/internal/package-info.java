/** Helpers that other fewbits modules share. No API. */
@NullMarked
package dev.fewbits.formats.internal;

import org.jspecify.annotations.NullMarked;
