/** The pure-Java backend's work division and scalar definitions. Not API. */
@NullMarked
package dev.fewbits.internal.cpu;

import org.jspecify.annotations.NullMarked;
