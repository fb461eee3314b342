package dev.fewbits.models;

import dev.fewbits.backend.Quantize;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.gemm.Operand;
import dev.fewbits.models.internal.network.Batch;
import dev.fewbits.models.internal.network.Network;
import dev.fewbits.models.internal.network.Precision;
import dev.fewbits.models.internal.ops.Execution;
import dev.fewbits.models.internal.ops.Linear;
import dev.fewbits.models.internal.ops.Signal;
import dev.fewbits.models.internal.ops.Sums;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;

/**
 * How much each scheme on each tensor would add to a model's KL divergence.
 *
 * <p>A small change d in a layer's output adds about (g · d)² / 2, where g is the gradient of the loss for a token drawn
 * from the model's own prediction. One backward pass gives g everywhere, and one product for each scheme gives d.
 */
public final class Sensitivity {
    private static final int BATCH_TOKENS = 1024;

    private final Execution pass;
    private final Network network;
    private final Set<String> tensors;
    private final List<Scheme> schemes;
    private final Map<String, double[]> sums = new HashMap<>();
    private final Random draws = new Random(0);
    private final long tokens;

    private Sensitivity(LanguageModel model, Set<String> tensors, List<Scheme> schemes, long tokens) {
        this.tensors = tensors;
        this.schemes = schemes;
        this.tokens = tokens;
        network = model.network(Precision.F32);
        pass = model.pass().heardBy(new Execution.Listener() {
            @Override
            public void gradient(Linear layer, Signal input, Signal output, int from, int to) {
                measure(
                        layer.tensor(),
                        layer.weight().elements(),
                        output,
                        from,
                        to,
                        codes -> model.pass()
                                .floats(
                                        layer.with(codes).product(model.pass().backend(), input.tensor(from, to)),
                                        (long) (to - from) * output.columns));
            }
        });
    }

    /** Measures the named tensors of a plain model under each scheme. */
    public static Sensitivity measure(
            LanguageModel model, Tokens tokens, Set<String> tensors, List<Scheme> schemes, Progress progress) {
        Sensitivity sensitivity = new Sensitivity(model, tensors, schemes, tokens.count());
        List<Batch> batches = model.batches(tokens, BATCH_TOKENS);
        for (int i = 0; i < batches.size(); i++) {
            long before = i;
            sensitivity.follow(
                    model.checkpoint(),
                    batches.get(i),
                    (item, done, total) -> progress.at(item, before * total + done, batches.size() * total));
        }
        return sensitivity;
    }

    /** The KL in nats that a scheme, by its number, would add. It is 0 for an expert that no token visited. */
    public double divergence(String tensor, int scheme) {
        double[] found = sums.get(tensor);
        return found == null ? 0 : found[scheme] / 2 / (double) tokens;
    }

    /** Keeps only the states between layers, and runs each layer again on the way back. */
    private void follow(Checkpoint checkpoint, Batch batch, Progress progress) {
        List<Signal> states = new ArrayList<>(network.embed(pass, List.of(batch)));
        for (int layer = 0; layer < network.layers(); layer++) {
            states.add(network.layer(layer).apply(pass, states.getLast(), batch));
        }
        startFromLogits(states.getLast());
        for (int layer = network.layers() - 1; layer >= 0; layer--) {
            progress.at("layer " + layer, network.layers() - 1L - layer, network.layers());
            Execution recorded = pass.recording();
            float[] gradient = states.removeLast().gradient();
            network.layer(layer).apply(recorded, states.getLast(), batch).addGradient(0, gradient);
            recorded.backward();
        }
        network.lookups(batch).forEach((name, ids) -> {
            Tensor table = checkpoint.entry(name).values();
            Signal rows = network.rows(Operand.of(table), ids);
            rows.addGradient(0, states.getFirst().gradient());
            measure(name, table, rows, 0, ids.length, codes -> network.rows(Operand.of(codes), ids).values);
        });
    }

    private void startFromLogits(Signal last) {
        Network.Head head = network.head();
        for (int from = 0; from < last.rows; from += head.rowsAtOnce()) {
            Execution recorded = pass.recording();
            Signal hidden = last.rows(from, Math.min(from + head.rowsAtOnce(), last.rows));
            Signal logits = head.logits(recorded, hidden);
            logits.addGradient(0, new Predictions(pass, logits, true).chances());
            float[] gradient = logits.gradient();
            for (int row = 0; row < logits.rows; row++) {
                int drawn = row * logits.columns;
                for (double left = draws.nextDouble() - gradient[drawn];
                        left > 0 && drawn + 1 < (row + 1) * logits.columns; ) {
                    left -= gradient[++drawn];
                }
                gradient[drawn] -= 1;
            }
            recorded.backward();
            last.addGradient(from * last.columns, hidden.gradient());
        }
    }

    /** @param changed the rows {@code from} to {@code to} of the output, were the weights these codes */
    private void measure(
            String tensor,
            Tensor weights,
            Signal output,
            int from,
            int to,
            Function<QuantizedTensor, float[]> changed) {
        if (!tensors.contains(tensor)) {
            return;
        }
        int width = output.columns;
        float[] gradient = output.gradient();
        double[] exact = new double[to - from];
        pass.eachRow(
                exact.length,
                width,
                row -> exact[row] =
                        Sums.dot(gradient, (from + row) * width, output.values, (from + row) * width, width));
        double[] totals = sums.computeIfAbsent(tensor, _ -> new double[schemes.size()]);
        for (int scheme = 0; scheme < schemes.size(); scheme++) {
            float[] values = changed.apply(pass.backend().run(Quantize.of(weights, schemes.get(scheme))));
            double[] shifts = new double[exact.length];
            pass.eachRow(
                    exact.length,
                    width,
                    row -> shifts[row] =
                            Sums.dot(gradient, (from + row) * width, values, row * width, width) - exact[row]);
            for (double shift : shifts) {
                totals[scheme] += shift * shift;
            }
        }
    }
}
