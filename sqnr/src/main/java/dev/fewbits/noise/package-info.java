/** The quantization noise that theory expects, and how far a measurement can be trusted. */
@NullMarked
package dev.fewbits.noise;

import org.jspecify.annotations.NullMarked;
