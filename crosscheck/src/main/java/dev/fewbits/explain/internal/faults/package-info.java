/** The known faults, one to a file, and what they share. Not part of the API. */
@NullMarked
package dev.fewbits.explain.internal.faults;

import org.jspecify.annotations.NullMarked;
