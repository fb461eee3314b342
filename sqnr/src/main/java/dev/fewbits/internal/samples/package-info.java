/** Seeded inputs that are built to expose faults, for the test kits, the cross-check and the arbitraries. Not part of the API. */
@NullMarked
package dev.fewbits.internal.samples;

import org.jspecify.annotations.NullMarked;
