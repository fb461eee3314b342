/** One class for each command: its arguments, and the few library calls that they lead to. */
@NullMarked
package dev.fewbits.cli.commands;

import org.jspecify.annotations.NullMarked;
