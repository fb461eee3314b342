/** Moving FP8 codes between the OCP and FNUZ flavours. No API. */
@NullMarked
package dev.fewbits.checkpoints.internal.convert;

import org.jspecify.annotations.NullMarked;
