/** Options that several commands share. */
@NullMarked
package dev.fewbits.cli.options;

import org.jspecify.annotations.NullMarked;
