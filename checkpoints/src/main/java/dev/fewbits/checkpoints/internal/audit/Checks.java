package dev.fewbits.checkpoints.internal.audit;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.layouts.Fault;
import dev.fewbits.checkpoints.internal.layouts.Layer;
import dev.fewbits.checkpoints.internal.layouts.Layout;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.checkpoints.model.ModelDescription;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.Scratch;
import dev.fewbits.quant.QuantizedTensor;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs every check of an audit on the tensors of one checkpoint. */
public final class Checks {
    private final List<Fault> findings = new ArrayList<>();
    private final ValueChecks values = new ValueChecks(findings::add);
    private final ServingChecks serving;
    private final Layout layout;
    private final int ranks;
    private final @Nullable Architecture architecture;

    public Checks(
            Contents contents, Layout layout, ModelDescription model, int ranks, @Nullable Architecture architecture) {
        this.layout = layout;
        this.ranks = ranks;
        this.architecture = architecture;
        serving = new ServingChecks(layout, model, findings::add);
        contents.missing()
                .forEach((name, why) ->
                        findings.add(Fault.error("missing-tensor", name, why, "download the missing files again")));
    }

    public List<Fault> faults() {
        return findings;
    }

    public void check(Weight entry) {
        if (architecture != null) {
            serving.checkArchitecture(entry, architecture);
        }
        entry.parts().stream()
                .filter(Checks::isActivationScale)
                .forEach(scale -> values.checkScales(scale.name(), "scales", scale.tensor()));
        if (entry.isQuantized()) {
            checkQuantized(entry);
        } else if (entry.format().isPresent() && !isActivationScale(entry.main())) {
            values.checkCodes(entry.name(), entry.tensor());
        }
    }

    private void checkQuantized(Weight entry) {
        try (Scratch memory = new Scratch()) {
            QuantizedTensor tensor = entry.load(memory);
            values.checkQuantized(entry.name(), tensor);
            layout.check(entry.name(), tensor).ifPresent(findings::add);
            serving.checkFusion(entry, tensor);
            serving.checkSplit(entry, tensor, ranks);
        } catch (BadInputException e) {
            String cause = String.valueOf(e.getMessage());
            findings.add(
                    cause.contains("' is missing")
                            ? Fault.error(
                                    "missing-tensor",
                                    entry.name(),
                                    cause,
                                    "download the missing files again, or quantize the layer again")
                            : Fault.error(
                                    "unreadable",
                                    entry.name(),
                                    cause,
                                    "make the config agree with the tensors, or quantize the layer again"));
            if (entry.main().dtype().isFp8Element()) {
                values.checkCodes(entry.name(), entry.main().tensor());
            }
        }
    }

    private static boolean isActivationScale(StoredTensor tensor) {
        String part = Names.partOf(tensor.name());
        return tensor.dtype().isWideFloat()
                && (Layer.ACTIVATION_SCALES.contains(part)
                        || Layer.CACHE_SCALES.contains(part)
                        || part.equals("input_global_scale"));
    }
}
