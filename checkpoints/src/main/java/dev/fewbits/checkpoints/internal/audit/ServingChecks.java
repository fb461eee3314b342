package dev.fewbits.checkpoints.internal.audit;

import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.layouts.ActivationScales;
import dev.fewbits.checkpoints.internal.layouts.Defect;
import dev.fewbits.checkpoints.internal.layouts.Layout;
import dev.fewbits.checkpoints.internal.layouts.StoredLayout;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.checkpoints.model.InputAxis;
import dev.fewbits.checkpoints.model.ModelDescription;
import dev.fewbits.checkpoints.model.Split;
import dev.fewbits.checkpoints.model.TensorDescription;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.QuantizedTensor;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** The checks of an audit that ask how a server would use the weights. */
final class ServingChecks {
    private record Shared(String tensor, double scale) {}

    private final Layout layout;
    private final Consumer<Defect> findings;
    private final ModelDescription model;
    private final Map<String, Shared> firstOfFusion = new HashMap<>();

    ServingChecks(Layout layout, ModelDescription model, Consumer<Defect> findings) {
        this.layout = layout;
        this.findings = findings;
        this.model = model;
    }

    /** A fused matrix has room for one per-tensor scale of each kind. */
    void checkFusion(Weight entry, QuantizedTensor tensor) {
        if (model.of(entry.name()).fusedGroup().isEmpty() || layout instanceof StoredLayout) {
            return;
        }
        tensor.scales()
                .tensorScale()
                .ifPresent(scale -> requireShared(
                        entry,
                        "tensor scale",
                        scale,
                        false,
                        "one of them would be used for both, which gives the other a wrong gain"));
        if (tensor.scheme().granularity().equals(Granularity.TENSOR)) {
            requireShared(
                    entry,
                    "scale",
                    tensor.scales().multipliers().get(0),
                    true,
                    "vLLM quantizes them again under the larger, which adds error");
        }
        for (String kind : ActivationScales.OF_INPUTS) {
            StoredTensor part = entry.activationParts().get(kind);
            if (part != null && Shapes.size(part.shape()) == 1 && part.dtype().isWideFloat()) {
                requireShared(entry, kind, part.tensor().get(0), true, "one of them would be used for both");
            }
        }
    }

    private void requireShared(Weight entry, String kind, double scale, boolean harmless, String effect) {
        Shared first = firstOfFusion.computeIfAbsent(
                model.of(entry.name()).fusedGroup().orElseThrow() + kind, _ -> new Shared(entry.name(), scale));
        if (Double.compare(first.scale, scale) != 0) {
            findings.accept(Defect.error(
                            "fused-scales",
                            entry.name(),
                            "its " + kind + " is " + (float) scale + ", but that of '" + first.tensor + "' is "
                                    + (float) first.scale + ", and servers fuse the two: " + effect,
                            "quantize fused projections under one scale, as 'fewbits quantize --layout' does, or use per-row scales")
                    .at(0)
                    .asWarningIf(harmless));
        }
    }

    void checkSplit(Weight entry, QuantizedTensor tensor, int ranks) {
        long[] shape = entry.shape();
        TensorDescription described = model.of(entry.name());
        Split.Side split = described.split().side();
        if (shape.length < 2 || ranks == 1 || split == Split.Side.NONE) {
            return;
        }
        boolean inOut = described.inputAxis() == InputAxis.SECOND_LAST;
        Granularity stored = entry.storedScheme().orElseThrow().granularity();
        Granularity blocks = inOut ? stored.transposed() : stored;
        String doubt = split == Split.Side.UNKNOWN ? " (its name does not tell which side a server splits)" : "";
        if (split != Split.Side.INPUT) {
            checkCut(
                    entry,
                    "outputs" + doubt,
                    shape[shape.length - (inOut ? 1 : 2)],
                    described.split().shards(ranks),
                    blocks.blockRows(),
                    ranks);
        }
        // Under a group index every rank keeps all the scales.
        if (split != Split.Side.OUTPUT) {
            long extent = tensor.scales().groupIndex().isPresent() ? 1 : blocks.blockColumns();
            checkCut(entry, "inputs" + doubt, shape[shape.length - (inOut ? 2 : 1)], ranks, extent, ranks);
        }
    }

    private void checkCut(Weight entry, String side, long length, long shards, long extent, int ranks) {
        String start = "tensor parallelism over " + ranks + " ranks splits its " + length + " " + side;
        if (length % shards != 0) {
            findings.accept(Defect.error(
                    "split-uneven",
                    entry.name(),
                    start + " unevenly",
                    "choose a number of ranks that divides " + length));
        } else if (shards > 1 && extent != Granularity.WHOLE_AXIS && length / shards % extent != 0) {
            findings.accept(Defect.error(
                            "split-cuts-block",
                            entry.name(),
                            start + " into shards of " + length / shards + ", which cuts a block of " + extent,
                            "use fewer ranks or expert parallelism, or quantize with a block size that divides "
                                    + length / shards)
                    .at(length / shards));
        }
    }

    /** Integer weights are left out, since kernels widen them on any chip. */
    void checkArchitecture(Weight entry, Architecture chip) {
        if (!(entry.format().orElse(null) instanceof FloatFormat format)
                || format.bits() > Byte.SIZE
                || format.min() > 0) {
            return;
        }
        String chipName = chip + " (" + chip.products() + ")";
        String requantize =
                "expect a slower kernel that widens the weights, or quantize the original to a format that the chip has";
        if (!chip.multiplies(format)) {
            boolean convertible = format.bits() == Byte.SIZE
                    && chip.fp8().isPresent()
                    && DType.of(format).isPresent();
            findings.accept(Defect.error(
                    "format-unsupported",
                    entry.name(),
                    chipName + " has no " + format
                            + (convertible ? ": its FP8 is " + chip.fp8().get() : ""),
                    convertible
                            ? "run 'fewbits convert --to " + chip.fp8().get()
                                    + "', unless the loader converts by itself, as vLLM does from ocp to fnuz"
                            : requantize));
            return;
        }
        entry.storedScheme()
                .filter(scheme -> scheme.scaleRule().scaleFormat().bits() == Byte.SIZE
                        && scheme.granularity().toString().startsWith("group"))
                .ifPresent(scheme -> {
                    long block = Math.max(
                            scheme.granularity().blockColumns(),
                            scheme.granularity().blockRows());
                    if (chip.fragments().stream()
                            .noneMatch(fragment -> fragment.inputs().contains(format)
                                    && fragment.scaleBlocks().stream().anyMatch(size -> block % size == 0))) {
                        findings.accept(Defect.error(
                                "format-unsupported",
                                entry.name(),
                                chipName + " has no instruction that scales blocks of " + block + " " + format
                                        + " values",
                                requantize));
                    }
                });
    }
}
