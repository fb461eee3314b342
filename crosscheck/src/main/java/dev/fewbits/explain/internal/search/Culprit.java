package dev.fewbits.explain.internal.search;

import dev.fewbits.explain.internal.faults.KnownFault;
import java.util.List;

/**
 * A fault that reproduces an output.
 *
 * @param together empty if it fits alone; otherwise the faults of which it needs one beside it
 */
public record Culprit(KnownFault fault, String detail, String evidence, List<KnownFault> together) {}
