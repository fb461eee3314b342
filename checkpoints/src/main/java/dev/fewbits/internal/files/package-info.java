/** Mapping and scratch memory, which the modules of fewbits share. No API. */
@NullMarked
package dev.fewbits.internal.files;

import org.jspecify.annotations.NullMarked;
