/** The host's side of each kernel, and the choice among them. Not API. */
@NullMarked
package dev.fewbits.hip.internal.kernels;

import org.jspecify.annotations.NullMarked;
