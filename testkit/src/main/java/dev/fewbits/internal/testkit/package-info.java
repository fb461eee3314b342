/** What jqwik finds through its service loader. Not part of the API. */
@NullMarked
package dev.fewbits.internal.testkit;

import org.jspecify.annotations.NullMarked;
