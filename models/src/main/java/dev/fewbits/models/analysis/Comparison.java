package dev.fewbits.models.analysis;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.CompareQuantized;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.checkpoints.model.ExpertMatrix;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.Scratch;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.sqnr.ErrorStats;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The errors of one source's tensors against another's. */
public record Comparison(List<Row> rows, List<String> onlyInReference, List<String> onlyInTest) {
    /** One pair of tensors, under the name and shape of the reference. */
    public record Row(Entry reference, ErrorStats errors) {}

    /** Two single tensors are a pair whatever their names. Otherwise, tensors are paired by name. */
    public static Comparison of(Checkpoint reference, Checkpoint test, Backend backend, Progress progress) {
        List<Entry> references = reference.entries();
        Map<String, Entry> unpaired = new LinkedHashMap<>();
        test.entries().forEach(entry -> unpaired.put(entry.name(), entry));
        if (references.size() == 1 && unpaired.size() == 1) {
            return new Comparison(
                    List.of(compare(references.getFirst(), test.entries().getFirst(), backend)), List.of(), List.of());
        }
        List<Row> rows = new ArrayList<>();
        List<String> onlyInReference = new ArrayList<>();
        long total = references.stream().mapToLong(Entry::size).sum();
        long done = 0;
        for (Entry entry : references) {
            progress.at(entry.name(), done, total);
            Entry partner = unpaired.remove(entry.name());
            List<ExpertMatrix> apart =
                    partner == null && !entry.isQuantized() ? reference.model().expertsIn(entry.name()) : List.of();
            if (!apart.isEmpty() && apart.stream().map(ExpertMatrix::name).allMatch(unpaired::containsKey)) {
                rows.add(compareApart(entry, apart, unpaired, backend));
            } else if (partner == null
                    && entry.shape().length == 3
                    && test.layout().equals("gpt-oss")
                    && unpaired.containsKey(entry.name() + ".weight")) {
                rows.add(compareExperts(
                        entry, Objects.requireNonNull(unpaired.remove(entry.name() + ".weight")), backend));
            } else if (partner == null) {
                onlyInReference.add(entry.name());
            } else {
                rows.add(compare(entry, partner, backend));
            }
            done += entry.size();
        }
        if (rows.isEmpty()) {
            throw new BadInputException(reference.label() + " and " + test.label()
                    + " have no tensor name in common: pick one of each with FILE#NAME");
        }
        if (reference.layout().equals("plain")) {
            // Quantizing adds these, so an original is not at fault for lacking them.
            unpaired.values().removeIf(Entry::isActivationScale);
        }
        boolean picked = reference.isNarrowed() || test.isNarrowed();
        return picked
                ? new Comparison(rows, List.of(), List.of())
                : new Comparison(rows, onlyInReference, List.copyOf(unpaired.keySet()));
    }

    private static Row compare(Entry reference, Entry test, Backend backend) {
        if (!Arrays.equals(reference.shape(), test.shape())) {
            throw new BadInputException("cannot compare '" + reference.name() + "' of shape "
                    + Arrays.toString(reference.shape()) + " with '" + test.name() + "' of shape "
                    + Arrays.toString(test.shape()) + ": reshape or transpose one of them");
        }
        // Codes of one format on both sides can be held against each other whatever their scales.
        if (!reference.isQuantized() && !test.isQuantized() && reference.type().equals(test.type())) {
            return new Row(reference, ErrorStats.of(backend.run(new Compare(reference.tensor(), test.tensor()))));
        }
        try (Scratch memory = new Scratch()) {
            return new Row(reference, errors(reference.values(backend, memory), test, backend, memory));
        }
    }

    private static ErrorStats errors(Tensor expected, Entry test, Backend backend, SegmentAllocator memory) {
        if (!test.isQuantized()) {
            return ErrorStats.of(backend.run(new Compare(expected, test.values(backend, memory))));
        }
        QuantizedTensor codes = test.quantized(memory);
        Tensor shaped = Arrays.equals(expected.shape(), test.shape()) ? expected.reshape(codes.shape()) : expected;
        return ErrorStats.of(backend.run(new CompareQuantized(shaped, codes)));
    }

    /** An export stores stacked experts one by one. */
    private static Row compareApart(
            Entry stack, List<ExpertMatrix> matrices, Map<String, Entry> unpaired, Backend backend) {
        ErrorStats all = ErrorStats.EMPTY;
        for (ExpertMatrix matrix : matrices) {
            try (Scratch memory = new Scratch()) {
                Entry partner = Objects.requireNonNull(unpaired.remove(matrix.name()));
                all = all.merge(errors(matrix.cutFrom(stack.tensor()), partner, backend, memory));
            }
        }
        return new Row(stack, all);
    }

    /** transformers keeps the plain experts of gpt-oss as [experts, in, out], and the quantized ones the other way round. */
    private static Row compareExperts(Entry reference, Entry test, Backend backend) {
        try (Scratch memory = new Scratch()) {
            return new Row(
                    reference,
                    ErrorStats.of(backend.run(new CompareQuantized(
                            reference.tensor(), test.quantized(memory).transpose()))));
        }
    }

    public ErrorStats overall() {
        return rows.stream().map(Row::errors).reduce(ErrorStats.EMPTY, ErrorStats::merge);
    }

    private boolean isPaired() {
        return onlyInReference.isEmpty() && onlyInTest.isEmpty();
    }

    /** Whether each tensor has a partner, which it equals or from which it has this SQNR. Infinity asks for equality. */
    public boolean reaches(double sqnrDb) {
        return isPaired()
                && rows.stream()
                        .map(Row::errors)
                        .allMatch(errors -> errors.mismatches() == 0
                                || (sqnrDb < Double.POSITIVE_INFINITY && errors.sqnrDb() >= sqnrDb));
    }
}
