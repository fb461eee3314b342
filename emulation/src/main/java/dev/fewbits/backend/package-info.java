/** Operations as requests, and the backends that run them. */
@NullMarked
package dev.fewbits.backend;

import org.jspecify.annotations.NullMarked;
