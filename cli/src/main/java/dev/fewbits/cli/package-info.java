/** The command line: arguments, tables, progress and reports. */
@NullMarked
package dev.fewbits.cli;

import org.jspecify.annotations.NullMarked;
