/** Results as text, tables, CSV and JSON, and failures as a message and a status. */
@NullMarked
package dev.fewbits.cli.terminal;

import org.jspecify.annotations.NullMarked;
