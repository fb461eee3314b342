package dev.fewbits.gemm;

import dev.fewbits.backend.UnavailableException;
import dev.fewbits.chips.Architecture;
import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Labels;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How a GEMM's products are summed, as data: {@code NAME[/promote=K][/split=N[/partial=FORMAT][/order=ORDER]]}. */
public final class Accumulator {
    /** The order in which the partial sums of split-K are added. */
    public enum SplitOrder {
        /** ((p0 + p1) + p2) + p3. */
        ASCENDING,
        /** ((p3 + p2) + p1) + p0. */
        DESCENDING,
        /** (p0 + p1) + (p2 + p3): neighbours are paired, and an odd one out waits for the next round. */
        PAIRWISE;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private static final Set<String> OPTIONS = Set.of("promote", "split", "partial", "order");
    private static final Set<String> UNMODELLED = Set.of("cdna", "cdna1", "cdna4", "cdna5", "mi350", "mi355", "mi400");
    private static final int MOST_SPLITS = 1024;

    /**
     * The real value of the whole result, scales, starting accumulator and bias included, rounded once. With promotion
     * or split-K, each interval's sum is correctly rounded to f32 instead.
     */
    public static final Accumulator EXACT = new Accumulator("exact", Map.of());

    /** One fused multiply-add in f32 per product, k ascending. The default for floats. */
    public static final Accumulator F32 = new Accumulator("f32", Map.of());

    /** Integer sums that are exact and cannot overflow, rounded to f32 before scaling. The default for integers. */
    public static final Accumulator INTEGER = new Accumulator("integer", Map.of());

    /**
     * Whatever a device's matrix unit does, for chips without a model. Its bits are not defined, so only a device backend
     * runs it, and a result is judged by an error bound.
     */
    public static final Accumulator NATIVE = new Accumulator("native", Map.of());

    private final String name;
    private final int promotion;
    private final int splits;
    private final Format partialFormat;
    private final SplitOrder splitOrder;

    private Accumulator(String name, Map<String, String> options) {
        this.name = name;
        promotion = count(options, "promote", 0, Integer.MAX_VALUE);
        splits = count(options, "split", 1, MOST_SPLITS);
        partialFormat = Format.parse(options.getOrDefault("partial", "f32"));
        splitOrder = Labels.parse("order", options.getOrDefault("order", "ascending"), SplitOrder.values());
        if (!List.<Format>of(Formats.F32, Formats.BF16, Formats.F16).contains(partialFormat)) {
            throw new BadInputException("partial= takes f32, bf16 or f16, not " + partialFormat);
        }
        if (splits == 1 && (options.containsKey("partial") || options.containsKey("order"))) {
            throw new BadInputException("partial= and order= need split=N, with N of 2 or more");
        }
        if (name.equals("native") && !options.isEmpty()) {
            throw new BadInputException("native takes no options: the device's kernel decides how it sums");
        }
        if (name.equals("integer") && promotion > 0) {
            throw new BadInputException("integer sums are exact, so there is nothing to promote");
        }
    }

    /**
     * Reads an accumulator such as {@code hopper/promote=128}. An architecture such as {@code gfx942} stands for its
     * model, and a {@link MatrixModel#definition} may take the place of a chip's name.
     *
     * @throws UnavailableException for a chip whose arithmetic is not known, such as gfx950
     * @throws BadInputException for anything else that is not an accumulator
     */
    public static Accumulator parse(String text) {
        String[] parts = text.toLowerCase(Locale.ROOT).split("/", -1);
        try {
            boolean defined = parts[0].strip().equals(MatrixModel.NAME);
            StringBuilder definition = new StringBuilder(MatrixModel.NAME);
            Map<String, String> options = new HashMap<>();
            for (int i = 1; i < parts.length; i++) {
                String[] option = parts[i].split("=", 2);
                if (defined && !OPTIONS.contains(option[0].strip())) {
                    definition.append('/').append(parts[i]);
                    continue;
                }
                if (option.length < 2 || !OPTIONS.contains(option[0].strip())) {
                    throw new BadInputException(
                            "unknown option '" + parts[i] + "': use promote=K, split=N, partial=FORMAT or order=ORDER");
                }
                if (options.put(option[0].strip(), option[1].strip()) != null) {
                    throw new BadInputException(option[0] + "= is given twice");
                }
            }
            return new Accumulator(
                    defined ? MatrixModel.parse(definition.toString()).definition() : resolve(parts[0].strip()),
                    options);
        } catch (BadInputException e) {
            throw new BadInputException("cannot use the accumulator '" + text + "': " + e.getMessage(), e);
        }
    }

    private static String resolve(String name) {
        if (names().contains(name)) {
            return name;
        }
        Optional<Architecture> architecture = Architecture.find(name);
        if (architecture.isEmpty() && !UNMODELLED.contains(name)) {
            throw new BadInputException("use one of " + names() + ", or a matrix/... that probe printed");
        }
        return architecture
                .flatMap(Architecture::accumulator)
                .orElseThrow(
                        () -> new UnavailableException(
                                "no bit-level model of the matrix unit of " + name
                                        + " is known: learn it on that chip with probe, or use exact and compare within an error bound"));
    }

    private static int count(Map<String, String> options, String key, int absent, int most) {
        String value = options.get(key);
        if (value == null) {
            return absent;
        }
        if (!value.matches("\\d{1,10}") || Long.parseLong(value) < 1 || Long.parseLong(value) > most) {
            throw new BadInputException(key + "= takes a whole number from 1 to " + most + ", not '" + value + "'");
        }
        return Integer.parseInt(value);
    }

    /** {@code exact}, {@code f32}, {@code integer}, {@code native} and the modelled chips. */
    public static List<String> names() {
        return Stream.concat(
                        Stream.of("exact", "f32", "integer", "native"),
                        MatrixModel.all().stream().map(MatrixModel::chip))
                .distinct()
                .toList();
    }

    /** One of {@link #names()}, or the definition of a matrix model. */
    public String name() {
        return name;
    }

    /** Whether it models a chip's matrix unit. */
    public boolean isChip() {
        return !MatrixModel.named(name).isEmpty();
    }

    /** The products after which the accumulator is added to an f32 sum and cleared, or 0 for never. */
    public int promotion() {
        return promotion;
    }

    /** The slices that K is split into: each ⌈K / splits⌉ long, rounded up to whole steps of a chip. */
    public int splits() {
        return splits;
    }

    /** The format that each slice's sum, and each addition of two, is rounded to. */
    public Format partialFormat() {
        return partialFormat;
    }

    public SplitOrder splitOrder() {
        return splitOrder;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Accumulator that && toString().equals(that.toString());
    }

    @Override
    public int hashCode() {
        return toString().hashCode();
    }

    @Override
    public String toString() {
        return name
                + (promotion == 0 ? "" : "/promote=" + promotion)
                + (splits == 1 ? "" : "/split=" + splits)
                + (partialFormat.equals(Formats.F32) ? "" : "/partial=" + partialFormat)
                + (splitOrder == SplitOrder.ASCENDING ? "" : "/order=" + splitOrder);
    }
}
