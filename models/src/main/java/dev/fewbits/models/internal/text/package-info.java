/** Turns text into tokens. */
@NullMarked
package dev.fewbits.models.internal.text;

import org.jspecify.annotations.NullMarked;
