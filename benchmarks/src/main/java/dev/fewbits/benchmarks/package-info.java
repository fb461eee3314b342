/** JMH benchmarks, and their comparison with the Python peers. Not API. */
@NullMarked
package dev.fewbits.benchmarks;

import org.jspecify.annotations.NullMarked;
