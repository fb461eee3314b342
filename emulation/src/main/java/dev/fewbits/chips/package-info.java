/** What each GPU can do, and how its matrix unit adds, as tables. */
@NullMarked
package dev.fewbits.chips;

import org.jspecify.annotations.NullMarked;
