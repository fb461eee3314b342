/** Holds any backend against the scalar twin, on one seeded list of cases. */
@NullMarked
package dev.fewbits.crosscheck;

import org.jspecify.annotations.NullMarked;
