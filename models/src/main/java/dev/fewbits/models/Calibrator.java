package dev.fewbits.models;

import dev.fewbits.checkpoints.Progress;
import dev.fewbits.checkpoints.model.ExpertMatrix;
import dev.fewbits.checkpoints.model.InputAxis;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.gptq.GptqQuantizer;
import dev.fewbits.gptq.LayerHessian;
import dev.fewbits.gptq.OutputScales;
import dev.fewbits.models.internal.network.Batch;
import dev.fewbits.models.internal.network.Network;
import dev.fewbits.models.internal.network.Precision;
import dev.fewbits.models.internal.ops.Execution;
import dev.fewbits.models.internal.ops.Linear;
import dev.fewbits.models.internal.ops.Signal;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Runs a model on some tokens, layer by layer, and quantizes each layer for the inputs that it then gets from the layers
 * that are quantized already. It also notes how large the activations grow.
 */
final class Calibrator implements Execution.Listener {
    /** More than GPTQ's usual 0.01, since a few thousand tokens say little of a layer's weaker directions. Fewer get more still. */
    private static final double DAMPING = 0.05;

    /** From fewer, a layer learns their accidents and ends up worse than with plain rounding. */
    private static final int FEWEST_TOKENS = 64;

    private final LanguageModel model;
    private final Map<String, Scheme> schemes;
    private final Quantization.Method method;
    private final SegmentAllocator memory;
    private final Map<String, QuantizedTensor> codes = new HashMap<>();
    private final Map<String, Float> ranges = new HashMap<>();
    /** The layers that read each input, under the name of the first of them. */
    private final Map<String, Set<String>> readers = new LinkedHashMap<>();

    private final Map<String, LayerHessian> hessians = new HashMap<>();
    private final Map<Integer, String> firstReaderOfRows = new HashMap<>();
    private @Nullable Signal lastInput;

    /**
     * @param schemes as they apply to the stored axes
     * @param memory holds the codes
     */
    Calibrator(LanguageModel model, Map<String, Scheme> schemes, Quantization.Method method, SegmentAllocator memory) {
        this.model = model;
        this.schemes = schemes;
        this.method = method;
        this.memory = memory;
    }

    /** Those that it found. Other tensors, such as embeddings and experts that few tokens visited, are left to plain rounding. */
    Map<String, QuantizedTensor> codes() {
        return codes;
    }

    /** The largest magnitude of each layer's input by its weight's name, and of keys and values as {@code ATTENTION.k} and {@code .v}. */
    Map<String, Float> ranges() {
        Map<String, Float> all = new HashMap<>(ranges);
        schemes.keySet().forEach(name -> all.put(name, ranges.getOrDefault(ExpertMatrix.amongExperts(name), 0f)));
        return all;
    }

    void run(Tokens tokens, Progress progress) {
        if (tokens.count() < FEWEST_TOKENS) {
            throw new BadInputException("calibration needs at least " + FEWEST_TOKENS
                    + " tokens, and thousands are better, but it got " + tokens.count());
        }
        Execution pass = model.pass();
        Execution heard = pass.heardBy(this);
        List<Batch> batches = model.batches(tokens, LanguageModel.BATCH_TOKENS);
        Network plain = model.network(Precision.F32);
        Network quantized = model.network(Precision.of(entry -> Optional.ofNullable(schemes.get(entry.name()))
                .map(scheme -> codes.containsKey(entry.name())
                        ? codes.get(entry.name())
                        : entry.quantize(scheme, pass.backend()))));
        List<Signal> states = quantized.embed(pass, batches);
        for (int layer = 0; layer < plain.layers(); layer++) {
            progress.at("layer " + layer, layer, plain.layers());
            plain.advance(heard, layer, states, batches);
            quantizeWhatWasHeard();
            states = quantized.advance(pass, layer, states, batches);
        }
        plain.head().announce(heard, states);
        quantizeWhatWasHeard();
    }

    @Override
    public void input(Linear layer, Signal input, int from, int to) {
        String name = layer.tensor();
        Scheme scheme = schemes.get(name);
        Role role = model.checkpoint().model().of(name).role();
        // A head's inputs say nothing of what the same weights do as the embedding.
        if (scheme == null || role == Role.EMBEDDING) {
            return;
        }
        // Servers keep one scale for all experts of a layer, which also gives one to those that saw no token.
        widen(ExpertMatrix.amongExperts(name), input, from, to);
        if (!method.usesInputs(scheme)) {
            return;
        }
        if (role == Role.EXPERTS) {
            throw new BadInputException("cannot calibrate the stacked experts '" + name
                    + "': save the model with its experts one by one, as transformers does by default");
        }
        if (!input.equals(lastInput)) {
            firstReaderOfRows.clear();
            lastInput = input;
        }
        String first = firstReaderOfRows.computeIfAbsent(from, _ -> name);
        readers.computeIfAbsent(first, _ -> new LinkedHashSet<>()).add(name);
        if (first.equals(name)) {
            hessians.merge(
                    name, LayerHessian.of(input.tensor(from, to), model.pass().backend()), LayerHessian::merge);
        }
    }

    @Override
    public void cache(String attention, Signal keys, Signal values) {
        widen(attention + ".k", keys, 0, keys.rows);
        widen(attention + ".v", values, 0, values.rows);
    }

    private void widen(String key, Signal signal, int from, int to) {
        float largest = 0;
        for (int i = from * signal.columns; i < to * signal.columns; i++) {
            largest = Math.max(largest, Math.abs(signal.values[i]));
        }
        if (!Float.isFinite(largest)) {
            throw new BadInputException(
                    "the activations of '" + key + "' are not finite: 'fewbits audit' may show why");
        }
        ranges.merge(key, largest, Math::max);
    }

    private void quantizeWhatWasHeard() {
        readers.forEach((first, names) -> {
            LayerHessian hessian = Objects.requireNonNull(hessians.remove(first));
            if (hessian.isZero() || hessian.tokens() < FEWEST_TOKENS) {
                return;
            }
            GptqQuantizer gptq = GptqQuantizer.of(hessian)
                    .withDamping(Math.max(DAMPING, 2 * DAMPING * hessian.width() / (double) hessian.tokens()))
                    .withActivationOrder();
            names.stream()
                    .collect(Collectors.groupingBy(this::sharedScale, LinkedHashMap::new, Collectors.toList()))
                    .values()
                    .forEach(together -> quantize(together, hessian, gptq));
        });
        readers.clear();
    }

    /** Projections that servers fuse have one scale for the whole, so they are quantized as one matrix. */
    private String sharedScale(String name) {
        Scheme scheme = Objects.requireNonNull(schemes.get(name));
        return model.checkpoint()
                .model()
                .of(name)
                .fusedGroup()
                .filter(_ -> scheme.hasTensorWideScale())
                .map(group -> group + scheme)
                .orElse(name);
    }

    private void quantize(List<String> names, LayerHessian hessian, GptqQuantizer gptq) {
        InputAxis axis = model.checkpoint().model().of(names.getFirst()).inputAxis();
        boolean inOut = axis == InputAxis.SECOND_LAST;
        Scheme scheme = axis.orient(Objects.requireNonNull(schemes.get(names.getFirst())));
        List<Tensor> parts = names.stream()
                .map(name -> model.checkpoint().entry(name).tensor())
                .map(stored -> inOut ? stored.transpose() : stored)
                .toList();
        Tensor weights = Tensor.concat(0, parts);
        QuantizedTensor whole;
        try {
            Scales scales = OutputScales.search(hessian, weights, scheme);
            whole = method == Quantization.Method.GPTQ
                    ? gptq.quantize(weights, scheme, scales)
                    : scheme.quantize(weights, scales);
        } catch (BadInputException e) {
            throw new BadInputException("the tensor '" + String.join("' with '", names) + "': " + e.getMessage(), e);
        }
        long row = 0;
        for (int i = 0; i < names.size(); row += parts.get(i++).rows()) {
            QuantizedTensor part = whole.slice(0, row, row + parts.get(i).rows());
            codes.put(names.get(i), offHeap(inOut ? part.transpose() : part));
        }
    }

    private QuantizedTensor offHeap(QuantizedTensor tensor) {
        Tensor copy = Tensor.allocate(tensor.scheme().format(), memory, tensor.shape());
        copy.data().copyFrom(tensor.codes().data());
        return QuantizedTensor.of(tensor.scheme(), copy, tensor.scales());
    }
}
