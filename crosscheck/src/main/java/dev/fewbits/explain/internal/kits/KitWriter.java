package dev.fewbits.explain.internal.kits;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.internal.outputs.JsonFiles;
import dev.fewbits.checkpoints.internal.outputs.StagedOutput;
import dev.fewbits.chips.Architecture;
import dev.fewbits.explain.internal.faults.Catalogue;
import dev.fewbits.explain.internal.faults.KnownFault;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.judge.Words;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;

/** Writes a kit's cases and its manifest. */
public final class KitWriter {
    public static final String MANIFEST = "manifest.json";
    public static final int VERSION = 1;

    public static final long MOST_ELEMENTS = 1L << 28;
    private static final ObjectMapper JSON = new ObjectMapper();

    private KitWriter() {}

    /** The lengths, if a kit can have them. */
    public static int[] checked(long[] shape, int rank) {
        long[] sorted = Arrays.stream(shape).sorted().toArray();
        if (shape.length != rank || sorted[0] < 1) {
            throw new BadInputException(
                    "this kit's shape is " + rank + " lengths of 1 or more, not " + Arrays.toString(shape));
        }
        if ((double) sorted[rank - 1] * (double) sorted[rank - 2] > MOST_ELEMENTS) {
            throw new BadInputException(
                    "a kit's matrices hold up to " + Words.grouped(MOST_ELEMENTS) + " elements, and "
                            + Arrays.toString(shape) + " needs more: judge a dump of that size with explain");
        }
        return Arrays.stream(shape).mapToInt(Math::toIntExact).toArray();
    }

    /** Writes the whole folder or nothing, and returns the manifest. */
    public static JsonNode write(Destination destination, KitPlan plan, Optional<Architecture> target, long seed) {
        if (destination.isSingleFile()) {
            throw new BadInputException("a kit is a folder: choose a name that does not end in .safetensors");
        }
        ObjectNode manifest = JSON.createObjectNode().put("fewbits_kit_version", VERSION);
        plan.describe(manifest);
        manifest.put("arch", target.map(Architecture::name).orElse(null)).put("seed", seed);
        plan.notes().forEach(manifest.putArray("notes")::add);
        StagedOutput.write(destination.path(), destination.replace(), staged -> {
            Files.createDirectory(staged);
            writeCases(plan, staged, manifest);
            JsonFiles.write(staged.resolve(MANIFEST), manifest);
        });
        return manifest;
    }

    private static void writeCases(KitPlan plan, Path folder, ObjectNode manifest) throws IOException {
        ArrayNode blind = manifest.putArray("cannot_reveal");
        ArrayNode onlyRagged = manifest.putArray("only_ragged_reveals");
        ArrayNode cases = manifest.putArray("cases");
        Set<KnownFault> hidden = new LinkedHashSet<>(Catalogue.ALL);
        hidden.retainAll(plan.possibleFaults());
        for (KitPlan.Named each : plan.cases()) {
            ObjectNode entry = JSON.createObjectNode().put("name", each.name()).put("purpose", each.purpose());
            ObjectNode tensors = JSON.createObjectNode();
            KitFiles files = new KitFiles(folder, each.name(), tensors);
            Optional<Set<KnownFault>> written = each.content().write(files, entry, hidden);
            if (written.isEmpty()) {
                continue;
            }
            Set<KnownFault> revealed = written.get();
            files.finish();
            cases.add(entry.<ObjectNode>set("tensors", tensors));
            if (each.name().equals(KitPlan.RAGGED)) {
                hidden.stream()
                        .filter(revealed::contains)
                        .map(fault -> fault.id)
                        .forEach(onlyRagged::add);
            } else {
                hidden.removeAll(revealed);
            }
        }
        hidden.stream().map(fault -> fault.id).forEach(blind::add);
    }
}
