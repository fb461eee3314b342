/** Vector API kernels, loaded only when the incubator module is present. Not API. */
@NullMarked
package dev.fewbits.internal.vector;

import org.jspecify.annotations.NullMarked;
