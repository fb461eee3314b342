/** The GPU backend, for AMD through HIP and for NVIDIA through CUDA. */
@NullMarked
package dev.fewbits.hip;

import org.jspecify.annotations.NullMarked;
