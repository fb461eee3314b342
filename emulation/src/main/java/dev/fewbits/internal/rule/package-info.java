/** What a scheme does to a block and to an element: the one reading that every backend shares. */
@NullMarked
package dev.fewbits.internal.rule;

import org.jspecify.annotations.NullMarked;
