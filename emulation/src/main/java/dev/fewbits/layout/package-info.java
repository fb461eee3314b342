/** The orders in which kernels expect codes and scales in memory. */
@NullMarked
package dev.fewbits.layout;

import org.jspecify.annotations.NullMarked;
