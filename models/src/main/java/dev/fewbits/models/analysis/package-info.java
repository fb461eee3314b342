/** What each scheme costs on each tensor, and the plan that follows from it. */
@NullMarked
package dev.fewbits.models.analysis;

import org.jspecify.annotations.NullMarked;
