/** Learning a matrix instruction's arithmetic from its outputs. Not API. */
@NullMarked
package dev.fewbits.hip.internal.probe;

import org.jspecify.annotations.NullMarked;
