package dev.fewbits.internal.judge;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Rounding;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleUnaryOperator;

/** What a kernel does between its f32 sum and the last rounding to a 16-bit output. */
public enum Epilogue {
    /** Scales and bias are applied in f32. */
    FUSED(""),
    /** The scaled sum is rounded, and the bias added to that. */
    BIAS_LAST("rounded to %s before the bias is added"),
    /** The sum of the bare codes is rounded. Scale and bias follow in f32. */
    SCALE_LAST("rounded to %s before it is scaled"),
    /** As eager PyTorch does it, torchao's int8 among others: the sum, the scale and their product are each rounded. */
    EAGER("rounded to %s before it is scaled in that type");

    private final String words;

    Epilogue(String words) {
        this.words = words;
    }

    /** Those but {@link #FUSED} that can differ from it in this product. */
    public static List<Epilogue> unfused(Dump dump) {
        List<Epilogue> found = new ArrayList<>();
        if (dump.type.bits() == Short.SIZE && dump.gemm.start().isEmpty()) {
            if (dump.gemm.bias().isPresent()) {
                found.add(BIAS_LAST);
            }
            List<ScalesAsRead> both =
                    List.of(dump.right.a().scaling(), dump.right.b().scaling());
            if (both.stream().anyMatch(ScalesAsRead::exists)
                    && both.stream().allMatch(each -> each.blocks().columns() == 1)) {
                found.addAll(List.of(SCALE_LAST, EAGER));
            }
        }
        return found;
    }

    /** What becomes of the product, such as "rounded to bf16 before it is scaled". */
    public String describe(Format type) {
        return words.formatted(type);
    }

    /** Where both operands have scales, A's are applied before the rounding and B's after. */
    public Replay applyTo(Dump dump, Replay replay) {
        if (this == FUSED) {
            return replay;
        }
        DoubleUnaryOperator round = Decoding.rounding(dump.type, Rounding.NEAREST_EVEN);
        return replay.withFinish((row, column, value) -> {
            double bias = dump.addend(replay, row, column);
            double scale = this == BIAS_LAST
                    ? 1
                    : replay.b().scaling().exists()
                            ? replay.b().firstScale(column)
                            : replay.a().firstScale(row);
            double sum = round.applyAsDouble((value - bias) / scale);
            // A sum that overflows before it is scaled is no right result.
            if (!Double.isFinite(sum)) {
                return value;
            }
            return (float)
                    ((this == EAGER ? round.applyAsDouble(sum * round.applyAsDouble(scale)) : (float) (sum * scale))
                            + bias);
        });
    }
}
