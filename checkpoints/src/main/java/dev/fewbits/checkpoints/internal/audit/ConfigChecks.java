package dev.fewbits.checkpoints.internal.audit;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.layouts.ActivationScales;
import dev.fewbits.checkpoints.internal.layouts.Activations;
import dev.fewbits.checkpoints.internal.layouts.DamagedException;
import dev.fewbits.checkpoints.internal.layouts.Defect;
import dev.fewbits.checkpoints.internal.layouts.Layout;
import dev.fewbits.checkpoints.internal.layouts.Reading;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.checkpoints.model.InputAxis;
import dev.fewbits.checkpoints.model.ModelDescription;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.checkpoints.model.Split;
import dev.fewbits.checkpoints.model.TensorDescription;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Holds what the config declares of each layer against what is stored for it. */
final class ConfigChecks {
    private final Contents contents;
    private final Layout layout;
    private final ModelDescription model;
    private final Consumer<Defect> faults;
    private final Set<String> quantizedKinds = new HashSet<>();
    private final Map<String, Integer> plainKinds = new HashMap<>();

    ConfigChecks(Contents contents, Reading reading, ModelDescription model, Consumer<Defect> faults) {
        this.contents = contents;
        this.model = model;
        this.faults = faults;
        layout = reading.layout();
        for (Weight weight : reading.weights()) {
            if (weight.isQuantized()) {
                quantizedKinds.add(Numbered.inAnyBlock(weight.name()));
            } else if (weight.shape().length > 1) {
                plainKinds.merge(Numbered.inAnyBlock(weight.name()), 1, Integer::sum);
            }
        }
    }

    void check(Weight weight) {
        if (weight.shape().length < 2
                || (!weight.isQuantized()
                        && layout.claim(weight.module()) == Layout.Claim.NONE
                        && layout.outputs(weight.module()).isEmpty())) {
            return;
        }
        TensorDescription described = model.of(weight.name());
        List<String> names = namesOf(described);
        boolean hasCodes = !weight.main().dtype().isWideFloat();
        if (weight.isQuantized() && hasCodes) {
            if (names.stream().anyMatch(layout::skips)) {
                faults.accept(DamagedException.faultOf(weight.name(), DamagedException.skipped()));
            } else if (described.role() != Role.EMBEDDING) {
                checkInputScale(weight);
            }
        } else if (!weight.isQuantized() && !hasCodes) {
            checkPlain(weight, described, names);
        }
        if (described.role() == Role.LINEAR) {
            checkOutputScale(weight);
        }
    }

    /** A config may name a module as the file does or as a loader does, and stacked experts by the module that holds them. */
    private static List<String> namesOf(TensorDescription described) {
        return Stream.of(described.module(), described.loaderModule())
                .flatMap(name -> described.role() == Role.EXPERTS && name.contains(".")
                        ? Stream.of(name, name.substring(0, name.lastIndexOf('.')))
                        : Stream.of(name))
                .distinct()
                .toList();
    }

    private void checkPlain(Weight weight, TensorDescription described, List<String> names) {
        Layout.Claim claim = layout.claim(names.getFirst());
        Stream<String> oneExpert = model.expertsIn(weight.name()).stream()
                .limit(1)
                .map(matrix -> model.of(matrix.name()).module());
        if (claim == Layout.Claim.NONE
                || (claim != Layout.Claim.BY_NAME
                        && Stream.concat(names.stream(), oneExpert)
                                .anyMatch(name -> layout.claim(name) == Layout.Claim.NONE))) {
            return;
        }
        Role role = described.role();
        String kind = Numbered.inAnyBlock(weight.name());
        boolean isQuantizedElsewhere = quantizedKinds.contains(kind);
        boolean isLinear = role == Role.LINEAR && described.inputAxis() == InputAxis.LAST;
        boolean isUsual = role == Role.EXPERTS
                || (isLinear
                        && (described.fusedGroup().isPresent()
                                || described.split().side() != Split.Side.UNKNOWN));
        boolean isProjection =
                isQuantizedElsewhere || (isUsual && described.tower().isEmpty());
        boolean isDeclared = switch (claim) {
            case PROJECTIONS, MOST_PROJECTIONS -> isProjection;
            case LINEAR_LAYERS -> isProjection || isLinear || role == Role.EXPERTS || role == Role.HEAD;
            case EXPERTS -> role == Role.EXPERTS;
            case BY_NAME, NONE -> weight.name().endsWith(".weight");
        };
        // A matrix of an unknown name may belong to a module that is no linear layer.
        boolean isDoubtful = !isQuantizedElsewhere
                && (claim == Layout.Claim.LINEAR_LAYERS
                        ? isLinear && !isUsual
                        : claim == Layout.Claim.MOST_PROJECTIONS && plainKinds.getOrDefault(kind, 0) > 1);
        if (isDeclared) {
            faults.accept(Defect.error(
                            "plain-but-declared",
                            weight.name(),
                            "it is plain " + weight.type()
                                    + ", but the config declares it quantized, so a loader looks for scales that are not there",
                            "add it to the config's skip list, or quantize it")
                    .asWarningIf(isDoubtful));
        }
    }

    private void checkInputScale(Weight weight) {
        if (layout.inputs(weight.module()).filter(Activations::isStatic).isPresent()
                && ActivationScales.OF_INPUTS.stream().noneMatch(weight.activationParts()::containsKey)) {
            faults.accept(Defect.error(
                    "missing-input-scale",
                    weight.name(),
                    "the config says that its activations are static, but it has no input scale",
                    "calibrate again with data that reaches this layer, or make the config's activations dynamic"));
        }
    }

    private void checkOutputScale(Weight weight) {
        String module = weight.module();
        if (layout.outputs(module).filter(Activations::isStatic).isPresent()
                && Stream.of(
                                module + "." + ActivationScales.OF_OUTPUTS,
                                module + ".output_scale_2",
                                Names.prefixOf(module) + "k_scale",
                                Names.prefixOf(module) + "kv_scale")
                        .allMatch(name -> contents.find(name).isEmpty())) {
            faults.accept(CacheScales.missing(module + "." + ActivationScales.OF_OUTPUTS));
        }
    }
}
