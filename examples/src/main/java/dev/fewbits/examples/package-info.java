/** Short programs that show the library. The tools/example script runs one. */
@NullMarked
package dev.fewbits.examples;

import org.jspecify.annotations.NullMarked;
