package dev.fewbits.checkpoints.internal.audit;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.layouts.ActivationScales;
import dev.fewbits.checkpoints.internal.layouts.DamagedException;
import dev.fewbits.checkpoints.internal.layouts.Defect;
import dev.fewbits.checkpoints.internal.layouts.Layout;
import dev.fewbits.checkpoints.internal.layouts.Reading;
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
    private final List<Defect> faults = new ArrayList<>();
    private final ValueChecks values;
    private final ServingChecks serving;
    private final ConfigChecks config;
    private final Contents contents;
    private final Layout layout;
    private final List<Weight> weights;
    private final int ranks;
    private final @Nullable Architecture architecture;

    public Checks(
            Contents contents,
            Reading reading,
            ModelDescription model,
            int ranks,
            @Nullable Architecture architecture) {
        this.contents = contents;
        this.ranks = ranks;
        this.architecture = architecture;
        layout = reading.layout();
        weights = reading.weights();
        weights.forEach(Weight::requireUnderstood);
        values = new ValueChecks(faults::add);
        serving = new ServingChecks(layout, model, faults::add);
        config = new ConfigChecks(contents, reading, model, faults::add);
        contents.missing()
                .forEach((name, why) ->
                        faults.add(Defect.error("missing-tensor", name, why, "download the missing files again")));
    }

    public List<Defect> faults() {
        return faults;
    }

    /** The checks that make sense only for a whole checkpoint. */
    public void checkWhole() {
        CacheScales.check(contents, layout, weights, faults::add);
        ZeroShards.check(contents, weights, faults::add);
    }

    public void check(Weight weight) {
        if (architecture != null) {
            serving.checkArchitecture(weight, architecture);
        }
        config.check(weight);
        weight.activationParts().forEach((part, tensor) -> {
            if (!part.endsWith("zero_point") && tensor.dtype().isWideFloat()) {
                values.checkActivationScales(tensor);
            }
        });
        if (weight.isQuantized()) {
            checkQuantized(weight);
        } else if (ActivationScales.isScale(weight.main())) {
            values.checkActivationScales(weight.main());
        } else if (weight.format().isPresent()) {
            values.checkCodes(weight.name(), weight.tensor());
        }
    }

    private void checkQuantized(Weight weight) {
        try (Scratch memory = new Scratch()) {
            QuantizedTensor tensor = weight.load(memory);
            values.checkQuantized(weight.name(), tensor);
            Overflows.check(weight.name(), tensor, contents.config.model()).ifPresent(faults::add);
            layout.check(weight.name(), tensor).ifPresent(faults::add);
            serving.checkFusion(weight, tensor);
            serving.checkSplit(weight, tensor, ranks);
        } catch (BadInputException e) {
            faults.add(DamagedException.faultOf(weight.name(), e));
            if (weight.main().dtype().isFp8Element()) {
                values.checkCodes(weight.name(), weight.main().tensor());
            }
        }
    }
}
