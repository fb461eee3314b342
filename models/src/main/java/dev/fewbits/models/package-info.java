/** Work on a whole model: analysis, plans, evaluation and calibration. */
@NullMarked
package dev.fewbits.models;

import org.jspecify.annotations.NullMarked;
