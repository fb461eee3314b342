/** jqwik arbitraries and assertions for numerics tests. */
@NullMarked
package dev.fewbits.testkit;

import org.jspecify.annotations.NullMarked;
