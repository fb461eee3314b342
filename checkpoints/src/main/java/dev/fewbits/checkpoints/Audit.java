package dev.fewbits.checkpoints;

import dev.fewbits.checkpoints.internal.audit.Checks;
import dev.fewbits.checkpoints.internal.layouts.Defect;
import dev.fewbits.checkpoints.internal.layouts.Reading;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Interruption;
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

    /**
     * The findings, faults first. A kind of fault is reported once for each tensor, with its count and first index.
     *
     * @throws BadInputException if there is something that fewbits does not read, and so can neither pass nor fault
     */
    public List<Finding> run(Checkpoint checkpoint, Progress progress) {
        List<Weight> weights =
                checkpoint.entriesAsFound().stream().map(Entry::weight).toList();
        Checks checks = new Checks(
                checkpoint.contents(),
                new Reading(checkpoint.convention(), weights),
                checkpoint.model(),
                ranks,
                architecture);
        if (!checkpoint.isNarrowed()) {
            checks.checkWhole();
        }
        long total = weights.stream().mapToLong(Weight::storedBytes).sum();
        long done = 0;
        for (Weight weight : weights) {
            progress.at(weight.name(), done, total);
            Interruption.check();
            checks.check(weight);
            done += weight.storedBytes();
        }
        return checks.faults().stream()
                .distinct()
                .map(Audit::finding)
                .sorted(Comparator.comparing(Finding::severity))
                .toList();
    }

    private static Finding finding(Defect fault) {
        return new Finding(
                fault.id(),
                fault.isError() ? Finding.Severity.ERROR : Finding.Severity.WARNING,
                fault.tensor(),
                fault.index(),
                fault.message(),
                fault.remedy());
    }
}
