/** Writing test kits, and reading the results of a kernel. Not part of the API. */
@NullMarked
package dev.fewbits.explain.internal.kits;

import org.jspecify.annotations.NullMarked;
