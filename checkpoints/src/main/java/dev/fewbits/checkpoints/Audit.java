package dev.fewbits.checkpoints;

import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.Interruption;
import dev.fewbits.internal.files.Scratch;
import dev.fewbits.quant.QuantizedTensor;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Looks for what would make a checkpoint fail or mislead when it is served. It reads every value once, in bounded memory. */
public final class Audit {
    private final int ranks;
    private final @Nullable Architecture architecture;

    private Audit(int ranks, @Nullable Architecture architecture) {
        this.ranks = ranks;
        this.architecture = architecture;
    }

    /** The checks that need no knowledge of where the model will run. */
    public static Audit standard() {
        return new Audit(1, null);
    }

    /** Also looks for blocks that splitting the model over so many ranks would cut. */
    public Audit withTensorParallel(int size) {
        if (size < 1) {
            throw new BadInputException("the tensor-parallel size must be 1 or more, not " + size);
        }
        return new Audit(size, architecture);
    }

    /** Also looks for formats that the chip lacks. */
    public Audit withArchitecture(Architecture chip) {
        return new Audit(ranks, chip);
    }

    /** The findings, faults first. A kind of fault is reported once for each tensor, with its count and first index. */
    public List<Finding> run(Checkpoint checkpoint, Progress progress) {
        List<Finding> findings = new ArrayList<>();
        checkpoint
                .contents()
                .missing()
                .forEach((name, why) ->
                        findings.add(Finding.error("missing-tensor", name, why, "download the missing files again")));
        ValueChecks values = new ValueChecks(findings::add);
        ServingChecks serving = new ServingChecks(checkpoint, findings::add);
        List<Entry> entries = checkpoint.entriesAsFound();
        long total = entries.stream().mapToLong(Entry::storedBytes).sum();
        long done = 0;
        for (Entry entry : entries) {
            progress.at(entry.name(), done, total);
            Interruption.check();
            done += entry.storedBytes();
            if (architecture != null) {
                serving.checkArchitecture(entry, architecture);
            }
            entry.parts().stream()
                    .filter(Audit::isActivationScale)
                    .forEach(scale -> values.checkScales(scale.name(), "scales", scale.tensor()));
            if (entry.isQuantized()) {
                checkQuantized(checkpoint, entry, values, serving, findings);
            } else if (entry.format().isPresent() && !isActivationScale(entry.main())) {
                values.checkCodes(entry.name(), entry.tensor());
            }
        }
        findings.sort(Comparator.comparing(Finding::severity));
        return findings;
    }

    private void checkQuantized(
            Checkpoint checkpoint, Entry entry, ValueChecks values, ServingChecks serving, List<Finding> findings) {
        try (Scratch memory = new Scratch()) {
            QuantizedTensor tensor = entry.load(memory);
            values.checkQuantized(entry.name(), tensor);
            checkpoint.convention().check(entry.name(), tensor).ifPresent(findings::add);
            serving.checkFusion(entry, tensor);
            serving.checkSplit(entry, tensor, ranks);
        } catch (BadInputException e) {
            String cause = String.valueOf(e.getMessage());
            findings.add(
                    cause.contains("' is missing")
                            ? Finding.error(
                                    "missing-tensor",
                                    entry.name(),
                                    cause,
                                    "download the missing files again, or quantize the layer again")
                            : Finding.error(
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
        String part = Layer.partOf(tensor.name());
        return tensor.dtype().isWideFloat()
                && (Layer.ACTIVATION_SCALES.contains(part)
                        || Layer.CACHE_SCALES.contains(part)
                        || part.equals("input_global_scale"));
    }
}
