/** The pool of worker threads. */
@NullMarked
package dev.fewbits.internal.work;

import org.jspecify.annotations.NullMarked;
