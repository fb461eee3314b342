/** Finding the faults that reproduce a wrong output. Not part of the API. */
@NullMarked
package dev.fewbits.explain.internal.search;

import org.jspecify.annotations.NullMarked;
