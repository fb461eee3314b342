package dev.fewbits.checkpoints.internal.audit;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.layouts.ActivationScales;
import dev.fewbits.checkpoints.internal.layouts.Activations;
import dev.fewbits.checkpoints.internal.layouts.Defect;
import dev.fewbits.checkpoints.internal.layouts.Layout;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Looks for the scales of an attention cache that the config declares quantized. */
final class CacheScales {
    private static final int MOST_KINDS = 64;

    private CacheScales() {}

    static Defect missing(String scale) {
        return Defect.error(
                "missing-cache-scale",
                scale,
                "the config declares a static scale here, as a quantized KV cache needs, but there is none, so a server uses 1 or fails",
                "calibrate the cache again, or take its scheme out of the config");
    }

    static void check(Contents contents, Layout layout, List<Weight> weights, Consumer<Defect> faults) {
        if (layout.cache().filter(Activations::isStatic).isEmpty()) {
            return;
        }
        Set<String> kinds = new HashSet<>();
        Set<String> templates = new TreeSet<>();
        for (String name : contents.tensors().keySet()) {
            ActivationScales.inAttention(name, contents).ifPresent(kind -> {
                kinds.add(kind);
                templates.add(Numbered.inAnyBlock(name));
            });
            if (name.endsWith("." + ActivationScales.OF_OUTPUTS)) {
                kinds.add("kv");
            }
        }
        Stream.of("k", "v")
                .filter(kind -> !kinds.contains(kind) && !kinds.contains("kv"))
                .forEach(kind -> faults.accept(missing(kind + "_scale")));
        // Where one block has a scale, every quantized block that is built like it must have one.
        Set<String> expected = new LinkedHashSet<>();
        for (String template : templates.stream()
                .filter(name -> name.contains("#"))
                .limit(MOST_KINDS)
                .toList()) {
            String module = Names.prefixOf(template);
            long depth = module.chars().filter(c -> c == '.').count();
            weights.stream()
                    .filter(weight -> weight.isQuantized()
                            && Numbered.inAnyBlock(weight.name()).startsWith(module))
                    .map(weight -> Arrays.stream(weight.name().split("\\.", -1))
                            .limit(depth)
                            .collect(Collectors.joining(".")))
                    .forEach(holder -> expected.add(holder + "." + Names.partOf(template)));
        }
        expected.stream().filter(name -> contents.find(name).isEmpty()).forEach(name -> faults.accept(missing(name)));
    }
}
