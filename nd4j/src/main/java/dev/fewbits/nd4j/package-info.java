/** Quantization of ND4J arrays, and the algorithms that need dense linear algebra. */
@NullMarked
package dev.fewbits.nd4j;

import org.jspecify.annotations.NullMarked;
