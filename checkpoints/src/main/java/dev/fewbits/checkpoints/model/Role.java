package dev.fewbits.checkpoints.model;

import java.util.Locale;

/** What a tensor is for. */
public enum Role {
    /** The matrix of a linear layer. */
    LINEAR("a linear weight"),
    /** The matrices of several experts in one tensor, whose first axis counts them. */
    EXPERTS("stacked experts"),
    CONVOLUTION("a convolution"),
    /** A table that is looked up, of tokens, positions or the like. */
    EMBEDDING("an embedding"),
    /** A layer that turns the last hidden state into the model's answer. */
    HEAD("an output head"),
    /** The layer that picks experts. */
    ROUTER("an expert router"),
    NORM("a norm"),
    /** A mask, a bias, a scale or a cached table. */
    BUFFER("a buffer"),
    /** Something else that a known model has learned, such as the decay rates of a state-space layer. */
    PARAMETER("a parameter that is no layer's weight"),
    /** A tensor whose name says nothing. */
    UNKNOWN("a tensor");

    private final String phrase;

    Role(String phrase) {
        this.phrase = phrase;
    }

    /** Whether quantizing takes it unasked. The others are small, or harm the model far more than their size is worth. */
    public boolean isQuantizedByDefault() {
        return this == LINEAR || this == EXPERTS || this == CONVOLUTION || this == UNKNOWN;
    }

    /** Such as "an embedding". */
    public String phrase() {
        return phrase;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
