/** The built-in backends, put together from their parts. */
@NullMarked
package dev.fewbits.internal.engine;

import org.jspecify.annotations.NullMarked;
