/** Finding, compiling for and driving a GPU. It knows nothing of arithmetic. Not API. */
@NullMarked
package dev.fewbits.hip.internal.runtime;

import org.jspecify.annotations.NullMarked;
