/** The values that fill the HTML templates. Each page is one file that loads nothing. */
@NullMarked
package dev.fewbits.cli.pages;

import org.jspecify.annotations.NullMarked;
