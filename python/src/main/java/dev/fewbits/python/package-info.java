/** What the Python package calls. Python owns every array, so nothing here outlives a call. */
@NullMarked
package dev.fewbits.python;

import org.jspecify.annotations.NullMarked;
