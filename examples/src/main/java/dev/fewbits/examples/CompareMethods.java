package dev.fewbits.examples;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.nd4j.Gptq;
import dev.fewbits.nd4j.Hessian;
import dev.fewbits.quant.Observer;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.LayerOutput;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.transforms.Hadamard;
import dev.fewbits.transforms.LayerTransform;
import dev.fewbits.transforms.SmoothQuant;
import dev.fewbits.transforms.Sparsity;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;

/**
 * What each transform and solver gains in layer-output SQNR, on tokens that it was not calibrated on. The argument is a
 * file with LAYER.weight [out, in], LAYER.calibration and LAYER.held_out, as tools/checks/capture_layers.py writes.
 */
final class CompareMethods {
    private static final Hadamard HADAMARD = Hadamard.of(128).withSeed(0);
    private static final Scheme STATIC_INT8 = Scheme.parse("int8/tensor");
    private static final Scheme NVFP4 = Scheme.parse("nvfp4");
    private static final Scheme MXFP4 = Scheme.parse("mxfp4");

    /** @param inputs gives the held-out tokens as the layer gets them */
    private record Setting(String name, Scheme weights, Function<Layer, Tensor> inputs) {}

    private static final List<Setting> SETTINGS = List.of(
            new Setting("W4: `int4/group=128`", Scheme.parse("int4/group=128"), Layer::heldOut),
            new Setting("W4A4: `mxfp4`", MXFP4, layer -> MXFP4.fakeQuantize(layer.heldOut)),
            new Setting("W4A4: `nvfp4`", NVFP4, layer -> NVFP4.fakeQuantize(layer.heldOut)),
            new Setting(
                    "W8A8: `int8/row`, static `int8/tensor`",
                    Scheme.parse("int8/row"),
                    layer -> Observer.of(STATIC_INT8)
                            .observe(layer.calibration)
                            .quantize(layer.heldOut)
                            .dequantize()));

    private record Layer(Tensor weights, Tensor calibration, Tensor heldOut) {
        Layer under(LayerTransform transform) {
            return new Layer(
                    transform.weights(weights), transform.activations(calibration), transform.activations(heldOut));
        }
    }

    /** For each method and setting, the SQNR of every layer. */
    private final Map<String, Map<Setting, List<Double>>> results = new LinkedHashMap<>();

    private CompareMethods() {}

    static void main(String... files) {
        if (files.length != 1) {
            throw new IllegalArgumentException("name one file of layers: tools/checks/capture_layers.py writes one");
        }
        CompareMethods comparison = new CompareMethods();
        try (Checkpoint file = Sources.open(files[0])) {
            for (Entry entry : file.entries()) {
                if (entry.name().endsWith(".weight")) {
                    comparison.add(new Layer(
                            entry.tensor(),
                            file.entry(entry.name().replace(".weight", ".calibration"))
                                    .tensor(),
                            file.entry(entry.name().replace(".weight", ".held_out"))
                                    .tensor()));
                }
            }
        }
        comparison.print();
    }

    private void add(Layer layer) {
        Tensor w = layer.weights;
        LayerOutput output = LayerOutput.of(layer.heldOut, w);
        Layer rotated = layer.under(HADAMARD);
        Layer smoothed = layer.under(SmoothQuant.calibrate(layer.calibration, w, 0.5));
        Gptq gptq = Gptq.of(Hessian.of(layer.calibration));
        Gptq reordered = gptq.withActivationOrder();
        Gptq pruning = gptq.withSparsity(Sparsity.TWO_OF_FOUR);
        Gptq rotatedGptq = Gptq.of(Hessian.of(rotated.calibration));
        Sparsity sparsity = Sparsity.TWO_OF_FOUR;

        measure("Plain rounding", output, layer, s -> s.fakeQuantize(w));
        measure(
                "`percentile=99.9`",
                output,
                layer,
                s -> s.with("percentile=99.9").fakeQuantize(w));
        measure("`scale=mse`", output, layer, s -> s.with("scale=mse").fakeQuantize(w));
        measure("Hadamard, blocks of 128", output, rotated, s -> s.fakeQuantize(rotated.weights));
        measure("SmoothQuant, alpha 0.5", output, smoothed, s -> s.fakeQuantize(smoothed.weights));
        measure("GPTQ", output, layer, s -> gptq.quantize(w, s).dequantize());
        measure(
                "GPTQ in activation order",
                output,
                layer,
                s -> reordered.quantize(w, s).dequantize());
        measure(
                "Hadamard, then GPTQ",
                output,
                rotated,
                s -> rotatedGptq.quantize(rotated.weights, s).dequantize());
        measure("2:4 by magnitude", output, layer, s -> sparsity.quantize(w, s).dequantize());
        measure("2:4 by activation norms", output, layer, s -> s.fakeQuantize(sparsity.prune(layer.calibration, w)));
        measure("2:4 with GPTQ", output, layer, s -> pruning.quantize(w, s).dequantize());
    }

    private void measure(String method, LayerOutput output, Layer layer, Function<Scheme, Tensor> quantizeWeights) {
        for (Setting setting : SETTINGS) {
            results.computeIfAbsent(method, _ -> new LinkedHashMap<>())
                    .computeIfAbsent(setting, _ -> new ArrayList<>())
                    .add(output.errors(setting.inputs.apply(layer), quantizeWeights.apply(setting.weights))
                            .sqnrDb());
        }
    }

    /** A Markdown table of the mean over the layers, and in brackets the lowest layer. */
    private void print() {
        printRow("Method", SETTINGS.stream().map(Setting::name).toList());
        printRow("---", Collections.nCopies(SETTINGS.size(), "---"));
        results.forEach((method, bySetting) -> printRow(
                method,
                bySetting.values().stream()
                        .map(layers -> layers.stream().mapToDouble(db -> db).summaryStatistics())
                        .map(db -> String.format(Locale.ROOT, "%.1f (%.1f)", db.getAverage(), db.getMin()))
                        .toList()));
    }

    private static void printRow(String first, List<String> cells) {
        System.out.println("| " + first + " | " + String.join(" | ", cells) + " |");
    }
}
