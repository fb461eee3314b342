/** The checks of an audit. No API. */
@NullMarked
package dev.fewbits.checkpoints.internal.audit;

import org.jspecify.annotations.NullMarked;
