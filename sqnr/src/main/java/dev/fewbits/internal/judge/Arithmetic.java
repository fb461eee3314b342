package dev.fewbits.internal.judge;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A way in which a correct kernel may add.
 *
 * @param dequantized what it rounds scaled elements to
 * @param accumulator a model to replay, or null for f32 in any order
 */
public record Arithmetic(Format dequantized, @Nullable Accumulator accumulator) {
    private static final int[] PROMOTIONS = {128, 64, 32, 16, 256, 512, 1024, 2048, 4096, 96, 192, 384};
    private static final int[] SPLITS = {2, 3, 4, 8, 16};

    /** First the one that the request states. Weight-only kernels dequantize to a 16-bit type as a rule. */
    public static List<Arithmetic> anyOrder(Gemm gemm) {
        boolean weightOnly =
                (gemm.a().quantized().isEmpty() && isWide(gemm.a().elements().format()))
                        ? gemm.b().quantized().isPresent()
                        : gemm.a().quantized().isPresent()
                                && gemm.b().quantized().isEmpty()
                                && isWide(gemm.b().elements().format());
        List<Format> formats = weightOnly && gemm.dequantizedFormat().equals(Formats.F32)
                ? List.of(Formats.F32, Formats.F16, Formats.BF16)
                : List.of(gemm.dequantizedFormat());
        return formats.stream().map(format -> new Arithmetic(format, null)).toList();
    }

    private static boolean isWide(Format format) {
        return format.bits() > Byte.SIZE;
    }

    /** The models whose results can lie outside the any-order bound, and the one that the request states. */
    public static List<Arithmetic> narrow(Gemm gemm, Replay replay) {
        List<Accumulator> accumulators = new ArrayList<>();
        if (isStated(gemm.accumulator())) {
            accumulators.add(gemm.accumulator());
        }
        for (MatrixModel model : MatrixModel.all()) {
            if (model.resultBits() < Formats.F32.mantissaBits()
                    && model.inputs()
                            .containsAll(List.of(replay.a().format(), replay.b().format()))) {
                accumulators.addAll(usual(model.chip(), gemm.k()));
            }
        }
        return accumulators.stream()
                .distinct()
                .map(each -> new Arithmetic(gemm.dequantizedFormat(), each))
                .toList();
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
    public Optional<Gemm> applyTo(Gemm product) {
        Gemm request = dequantized.equals(Formats.F32) ? product : product.withDequantizedFormat(dequantized);
        return checked(accumulator == null ? request : request.withAccumulator(accumulator));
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
    public String passing() {
        return (accumulator == null ? "within the bound for f32 sums in any order" : "as " + accumulator + " sums them")
                + (dequantized.equals(Formats.F32) ? "" : ", after dequantizing to " + dequantized);
    }
}
