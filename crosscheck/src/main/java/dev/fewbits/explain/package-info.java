/** Says why a kernel's output is wrong, by replaying known faults on its own inputs. */
@NullMarked
package dev.fewbits.explain;

import org.jspecify.annotations.NullMarked;
