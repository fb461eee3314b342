/** The judge of a quantization kernel's codes and scales. Not part of the API. */
@NullMarked
package dev.fewbits.explain.internal.quantizer;

import org.jspecify.annotations.NullMarked;
