/** What the case list, the diagnosis and the test kits share. Not part of the API. */
@NullMarked
package dev.fewbits.crosscheck.internal;

import org.jspecify.annotations.NullMarked;
