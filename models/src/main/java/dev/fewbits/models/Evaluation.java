package dev.fewbits.models;

import java.util.List;

/**
 * What quantizing does to a model's predictions.
 *
 * @param perplexity the original's, over all tokens but each sequence's first
 */
public record Evaluation(String source, long tokens, int sequences, double perplexity, List<Result> results) {
    /**
     * One variant against the original.
     *
     * @param kl the mean over all positions of KL(original ‖ variant), in nats
     * @param klError its standard error, were the positions independent
     * @param top1 the share of positions at which both find the same token likeliest
     * @param layerSqnrDb of the hidden state after each layer
     */
    public record Result(
            String name,
            double bitsPerWeight,
            double modelBitsPerWeight,
            double perplexity,
            double kl,
            double klError,
            double top1,
            double logitSqnrDb,
            List<Double> layerSqnrDb) {}
}
