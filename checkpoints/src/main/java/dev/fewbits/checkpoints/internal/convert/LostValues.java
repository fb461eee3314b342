package dev.fewbits.checkpoints.internal.convert;

/** The codes or scales of one tensor that the other flavour cannot hold: how many, and the first before and after. */
public record LostValues(String tensor, long count, long index, double value, double became) {}
