/** Number formats as values: encode, decode and round, one number at a time. */
@NullMarked
package dev.fewbits.formats;

import org.jspecify.annotations.NullMarked;
