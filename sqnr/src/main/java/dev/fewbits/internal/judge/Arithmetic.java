package dev.fewbits.internal.judge;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A way in which a right kernel may compute.
 *
 * @param inputs what it rounds scaled elements to; or tf32, to which it rounds all
 * @param rounding how it rounds them
 * @param accumulator a model to replay, or null for sums that keep the bits of f32, in any usual order
 */
public record Arithmetic(
        Format inputs,
        Rounding rounding,
        Epilogue epilogue,
        @Nullable Accumulator accumulator) {
    private static final int[] PROMOTIONS = {128, 64, 32, 16, 256, 512, 1024, 2048, 4096, 96, 192, 384};
    private static final int[] SPLITS = {2, 3, 4, 8, 16};
    private static final int MOST_SLICES = 64;

    /** Libraries round, the instruction that converts rounds ties away, and the matrix unit itself cuts. */
    private static final List<Rounding> TO_TF32 =
            List.of(Rounding.NEAREST_EVEN, Rounding.NEAREST_AWAY, Rounding.TOWARD_ZERO);

    public static Arithmetic dequantizingTo(Format format) {
        return new Arithmetic(format, Rounding.NEAREST_EVEN, Epilogue.FUSED, null);
    }

    /** The one that the request states. */
    public static Arithmetic plain(Dump dump) {
        return dequantizingTo(dump.gemm.dequantizedFormat());
    }

    /** Those that are held to the bound, the plain one first. */
    public static List<Arithmetic> bounded(Dump dump) {
        List<Operand> bare = Stream.of(dump.gemm.a(), dump.gemm.b())
                .filter(each -> each.quantized().isEmpty())
                .toList();
        boolean weightOnly =
                bare.size() == 1 && bare.getFirst().elements().format().bits() > Byte.SIZE;
        List<Arithmetic> all = new ArrayList<>(List.of(plain(dump)));
        if (weightOnly && plain(dump).inputs.equals(Formats.F32)) {
            all.addAll(List.of(dequantizingTo(Formats.F16), dequantizingTo(Formats.BF16)));
        }
        List<Arithmetic> fused = List.copyOf(all);
        for (Epilogue epilogue : weightOnly ? Epilogue.unfused(dump) : List.<Epilogue>of()) {
            (epilogue == Epilogue.BIAS_LAST ? fused : List.of(dequantizingTo(Formats.F32)))
                    .forEach(each -> all.add(new Arithmetic(each.inputs, each.rounding, epilogue, null)));
        }
        if (bare.stream().anyMatch(each -> each.elements().format().equals(Formats.F32))) {
            TO_TF32.forEach(rounding -> all.add(new Arithmetic(Formats.TF32, rounding, Epilogue.FUSED, null)));
        }
        return all;
    }

    /** Whether it is a chip as most kernels use it: by itself, or promoted as cuBLAS and DeepGEMM do. */
    public boolean isCommon() {
        return accumulator != null
                && accumulator.splits() == 1
                && (accumulator.promotion() == 0 || accumulator.promotion() == PROMOTIONS[0]);
    }

    public Arithmetic with(@Nullable Accumulator model) {
        return new Arithmetic(inputs, rounding, epilogue, model);
    }

    /** The models whose sums are narrower than f32, and the one that the request states. */
    public static List<Arithmetic> narrow(Dump dump, Replay replay) {
        List<Arithmetic> found = new ArrayList<>();
        if (isStated(dump.gemm.accumulator())) {
            found.addAll(withEachInput(dump, dump.gemm.accumulator()));
        }
        narrowChips(replay)
                .flatMap(chip -> usual(chip, dump.k).stream())
                .map(plain(dump)::with)
                .forEach(found::add);
        return found.stream().distinct().toList();
    }

    /**
     * Models that only the right replay is tried under: a narrow chip that splits K into any number of whole tiles, and
     * each plain accumulator, whose own output must pass whatever the data.
     */
    static List<Arithmetic> rare(Dump dump) {
        Stream<Arithmetic> split = narrowChips(dump.right)
                .flatMap(chip -> IntStream.rangeClosed(2, MOST_SLICES)
                        .flatMap(slices ->
                                IntStream.of(64, 128).map(tile -> Math.ceilDiv(dump.k, slices * tile) * tile))
                        .filter(length -> length > 0 && length < dump.k)
                        .distinct()
                        .mapToObj(length -> plain(dump).with(Accumulator.parse(chip + "/promote=" + length))));
        Stream<Arithmetic> whole = Accumulator.names().stream()
                .map(Accumulator::parse)
                .filter(each -> each.isChip() || each.equals(Accumulator.F32))
                .flatMap(each -> withEachInput(dump, each).stream());
        return Stream.concat(split, whole).toList();
    }

    private static List<Arithmetic> withEachInput(Dump dump, Accumulator accumulator) {
        return bounded(dump).stream()
                .filter(each -> each.epilogue == Epilogue.FUSED)
                .map(each -> each.with(accumulator))
                .toList();
    }

    private static Stream<String> narrowChips(Replay replay) {
        return MatrixModel.all().stream()
                .filter(model -> model.resultBits() < Formats.F32.mantissaBits())
                .filter(model -> model.inputs()
                        .containsAll(List.of(replay.a().format(), replay.b().format())))
                .map(MatrixModel::chip);
    }

    public static boolean isStated(Accumulator accumulator) {
        return !List.of(Accumulator.F32, Accumulator.INTEGER, Accumulator.EXACT, Accumulator.NATIVE)
                .contains(accumulator);
    }

    /** An accumulator with the promotion intervals and the split-K that kernels use. */
    public static List<Accumulator> usual(String name, int k) {
        List<String> options = new ArrayList<>(List.of(""));
        IntStream.of(PROMOTIONS).filter(length -> length < k).forEach(length -> options.add("/promote=" + length));
        for (int splits : SPLITS) {
            if (k > 16 * splits) {
                options.add("/split=" + splits);
            }
            if (k > PROMOTIONS[0] * splits) {
                options.add("/promote=" + PROMOTIONS[0] + "/split=" + splits);
            }
        }
        return options.stream().map(each -> Accumulator.parse(name + each)).toList();
    }

    /** The replay's operands on a patch, with the addends. */
    public static Gemm product(Dump dump, Replay replay, Patch patch) {
        return dump.withAddends(
                Gemm.of(Rows.operand(replay.a(), patch.rows()), Rows.operand(replay.b(), patch.columns())),
                replay,
                patch);
    }

    /** The product under this arithmetic, unless the accumulator has no model for its operands. */
    Optional<Gemm> applyTo(Gemm product) {
        Gemm request = withInputs(product);
        return checked(accumulator == null ? request : request.withAccumulator(accumulator));
    }

    /** The product, with its operands rounded as this arithmetic does. */
    public Gemm withInputs(Gemm product) {
        if (inputs.equals(Formats.TF32)) {
            return Tf32.rounded(product, rounding);
        }
        return inputs.equals(Formats.F32) ? product : product.withDequantizedFormat(inputs);
    }

    public static Optional<Gemm> checked(Gemm request) {
        try {
            request.check();
            return Optional.of(request);
        } catch (BadInputException noSuchModel) {
            return Optional.empty();
        }
    }

    /** At least as many as the sums that leave the matrix unit for one result. */
    public int sums(Replay replay) {
        int blocks = replay.a().blocks().columns() + replay.b().blocks().columns();
        if (accumulator == null) {
            return blocks;
        }
        int promotion = accumulator.promotion();
        return blocks
                + accumulator.splits()
                + (promotion == 0 ? 0 : replay.a().walk().length() / promotion);
    }

    /** Says what an output that passes has done. */
    public String passing(Format type) {
        String operands = inputs.equals(Formats.TF32)
                ? ", after " + (rounding == Rounding.TOWARD_ZERO ? "cutting" : "rounding") + " the operands to tf32"
                : inputs.equals(Formats.F32) ? "" : ", after dequantizing to " + inputs;
        return (accumulator == null ? "as right kernels that sum in f32 give them" : "as " + accumulator + " sums them")
                + operands
                + (epilogue == Epilogue.FUSED ? "" : ", with the product " + epilogue.describe(type));
    }

    /** A short, stable name for how the operands and the product are rounded. */
    public String id() {
        if (epilogue == Epilogue.SCALE_LAST || epilogue == Epilogue.EAGER) {
            return "round-then-scale";
        }
        return inputs.equals(Formats.F32) || inputs.equals(Formats.TF32) ? inputs.name() : "dequantize-to-" + inputs;
    }
}
