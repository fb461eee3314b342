package dev.fewbits.linear;

import dev.fewbits.tensor.Tensor;

/**
 * The gradients of a layer's loss, each shaped like the tensor that it belongs to.
 *
 * @param input in the output's format
 * @param weight in f32
 * @param bias in f32: the column sums of the output's gradient, unquantized and correctly rounded
 */
public record Gradients(Tensor input, Tensor weight, Tensor bias) {}
