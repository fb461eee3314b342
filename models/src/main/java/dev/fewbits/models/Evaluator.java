package dev.fewbits.models;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Compare;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.models.internal.network.Batch;
import dev.fewbits.models.internal.network.Network;
import dev.fewbits.models.internal.network.Precision;
import dev.fewbits.models.internal.ops.Execution;
import dev.fewbits.models.internal.ops.Signal;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.ErrorStats;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.commons.math3.stat.descriptive.SummaryStatistics;

/**
 * Runs a model beside its quantized variants, layer by layer, so that memory holds one layer of two models and the activations. The
 * same input gives the same figures on any machine, backend and number of threads.
 *
 * {@snippet :
 * Variant mxfp4 = Variant.ofScheme(source, TensorFilter.USUAL.select(source), "mxfp4");
 * Evaluation evaluation = Evaluator.of(model).run(List.of(mxfp4), model.tokenize(text, 512), Progress.NONE);
 * }
 */
public final class Evaluator {
    private final LanguageModel model;
    private final Optional<Scheme> inputs;
    private final Optional<Scheme> cache;
    private final Optional<Accumulator> accumulator;

    private Evaluator(
            LanguageModel model, Optional<Scheme> inputs, Optional<Scheme> cache, Optional<Accumulator> accumulator) {
        this.model = model;
        this.inputs = inputs;
        this.cache = cache;
        this.accumulator = accumulator;
    }

    public static Evaluator of(LanguageModel original) {
        return new Evaluator(original, Optional.empty(), Optional.empty(), Optional.empty());
    }

    /** Quantizes the inputs of the quantized layers. A scale that covers a whole tensor covers one sequence. */
    public Evaluator withActivationScheme(Scheme scheme) {
        return new Evaluator(model, Optional.of(scheme), cache, accumulator);
    }

    /** Quantizes keys, after their rotation, and values. A row is one head of one token. */
    public Evaluator withCacheScheme(Scheme scheme) {
        return new Evaluator(model, inputs, Optional.of(scheme), accumulator);
    }

    /** Sums the products of the quantized layers so. For a chip, what is not quantized is first rounded to 16 bits. */
    public Evaluator withAccumulator(Accumulator sums) {
        return new Evaluator(model, inputs, cache, Optional.of(sums));
    }

    /** One model on its way through the layers, and its totals. */
    private static final class Runner {
        final Network network;
        List<Signal> states;
        final List<Double> layerSqnrDb = new ArrayList<>();
        final SummaryStatistics divergence = new SummaryStatistics();
        final SummaryStatistics surprise = new SummaryStatistics();
        ErrorStats logits = ErrorStats.EMPTY;
        long agreements;

        Runner(Network network, Execution pass, List<Batch> batches) {
            this.network = network;
            states = network.embed(pass, batches);
        }

        double perplexity() {
            return StrictMath.exp(surprise.getMean());
        }
    }

    /** Refuses a variant that is of another model, or whose arithmetic does not fit together. */
    public Evaluation run(List<Variant> variants, Tokens tokens, Progress progress) {
        Execution pass = model.pass();
        // Scales that are found as the activations arrive must not depend on which sequences share a batch.
        boolean quantizesActivations = inputs.isPresent()
                || cache.isPresent()
                || variants.stream()
                        .anyMatch(variant -> !variant.checkpoint().layout().equals("plain"));
        List<Batch> batches = model.batches(tokens, quantizesActivations ? 1 : LanguageModel.BATCH_TOKENS);
        Runner original = new Runner(model.network(Precision.F32), pass, batches);
        List<Runner> runners = variants.stream()
                .map(variant ->
                        new Runner(model.sibling(variant.checkpoint()).network(precision(variant)), pass, batches))
                .toList();
        int layers = original.network.layers();
        for (int layer = 0; layer < layers; layer++) {
            progress.at("layer " + layer, layer, layers + batches.size());
            int number = layer;
            pass.inPairs(runners.size() + 1, i -> {
                Runner runner = i == 0 ? original : runners.get(i - 1);
                runner.states = runner.network.advance(pass, number, runner.states, batches);
            });
            for (Runner runner : runners) {
                runner.layerSqnrDb.add(IntStream.range(0, batches.size())
                        .mapToObj(i -> errors(original.states.get(i), runner.states.get(i)))
                        .reduce(ErrorStats.EMPTY, ErrorStats::merge)
                        .sqnrDb());
            }
        }
        score(original, runners, batches, (item, done, total) -> progress.at(item, layers + done, layers + total));
        List<Evaluation.Result> results = IntStream.range(0, variants.size())
                .mapToObj(i -> result(variants.get(i), runners.get(i)))
                .toList();
        return new Evaluation(
                model.checkpoint().label(), tokens.count(), tokens.sequences().size(), original.perplexity(), results);
    }

    private Precision precision(Variant variant) {
        return new Precision(
                entry -> Optional.ofNullable(variant.schemes().get(entry.name()))
                        .map(scheme -> entry.quantize(scheme, model.pass().backend())),
                entry -> variant.layers().contains(entry.name()),
                inputs,
                cache,
                accumulator,
                /* followsConfig= */ true);
    }

    // The signals are on the host, and a GPU would sum them in another order.
    private ErrorStats errors(Signal original, Signal variant) {
        return ErrorStats.of(
                Backends.java(model.pass().threads()).run(new Compare(original.tensor(), variant.tensor())));
    }

    private void score(Runner original, List<Runner> runners, List<Batch> batches, Progress progress) {
        Execution pass = model.pass();
        Network.Head originalHead = original.network.head();
        List<Network.Head> heads =
                runners.stream().map(runner -> runner.network.head()).toList();
        for (int number = 0; number < batches.size(); number++) {
            progress.at("logits", number, batches.size());
            Batch batch = batches.get(number);
            for (int from = 0, to; from < batch.tokens.length; from = to) {
                to = Math.min(from + originalHead.rowsAtOnce(), batch.tokens.length);
                Predictions expected = new Predictions(
                        pass,
                        originalHead.logits(pass, original.states.get(number).rows(from, to)),
                        true);
                addSurprises(original, expected, batch, from);
                for (int i = 0; i < runners.size(); i++) {
                    Runner runner = runners.get(i);
                    Predictions found = new Predictions(
                            pass,
                            heads.get(i).logits(pass, runner.states.get(number).rows(from, to)),
                            false);
                    addSurprises(runner, found, batch, from);
                    Arrays.stream(expected.divergences(pass, found)).forEach(runner.divergence::addValue);
                    runner.agreements += IntStream.range(0, to - from)
                            .filter(row -> expected.agrees(row, found))
                            .count();
                    runner.logits = runner.logits.merge(errors(expected.logits(), found.logits()));
                }
            }
        }
    }

    private static void addSurprises(Runner runner, Predictions predictions, Batch batch, int from) {
        for (int row = 0; row < predictions.logits().rows; row++) {
            if (batch.next(from + row) >= 0) {
                runner.surprise.addValue(predictions.surprise(row, batch.next(from + row)));
            }
        }
    }

    private static Evaluation.Result result(Variant variant, Runner runner) {
        double positions = (double) runner.divergence.getN();
        return new Evaluation.Result(
                variant.name(),
                variant.bitsPerWeight(),
                variant.modelBitsPerWeight(),
                runner.perplexity(),
                runner.divergence.getMean(),
                runner.divergence.getStandardDeviation() / Math.sqrt(positions),
                (double) runner.agreements / positions,
                runner.logits.sqnrDb(),
                List.copyOf(runner.layerSqnrDb));
    }
}
