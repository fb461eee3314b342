package dev.fewbits.gemm;

import dev.fewbits.chips.Architecture;
import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.quant.Scheme;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Which accumulators and scale orders fit which operands, and which are used when none is stated. */
final class GemmRules {
    private GemmRules() {}

    static Accumulator usualAccumulator(Gemm gemm, @Nullable ScaleOrder stated) {
        ScaleOrder order = stated != null ? stated : usualOrder(gemm.a(), gemm.b(), Accumulator.INTEGER);
        return isSmallInteger(input(gemm, gemm.a(), order)) && isSmallInteger(input(gemm, gemm.b(), order))
                ? Accumulator.INTEGER
                : Accumulator.F32;
    }

    static ScaleOrder usualOrder(Operand a, Operand b, Accumulator accumulator) {
        if (scalingModel(a, b, accumulator).isPresent()) {
            return ScaleOrder.INSTRUCTION;
        }
        if (inseparable(a).isPresent() || inseparable(b).isPresent()) {
            return ScaleOrder.DEQUANTIZE;
        }
        if (!accumulator.name().equals("f32") && !accumulator.name().equals("exact")) {
            return ScaleOrder.A_THEN_B;
        }
        boolean weightOnly = a.quantized().isEmpty() != b.quantized().isEmpty();
        Predicate<Scheme> fine = scheme -> scheme.granularity().blockColumns() != Granularity.WHOLE_AXIS
                && (weightOnly
                        || scheme.granularity().blockColumns() == 1
                        || scheme.scaleRule().scaleFormat().bits() == 8);
        return scheme(a).filter(fine).or(() -> scheme(b).filter(fine)).isPresent()
                ? ScaleOrder.DEQUANTIZE
                : ScaleOrder.A_THEN_B;
    }

    static Optional<MatrixModel> check(Gemm gemm) {
        ScaleOrder order = gemm.scaleOrder();
        Accumulator accumulator = gemm.accumulator();
        Optional<String> inseparable = inseparable(gemm.a()).or(() -> inseparable(gemm.b()));
        if (order != ScaleOrder.DEQUANTIZE && inseparable.isPresent()) {
            throw new BadInputException(
                    inseparable.get() + ", so its scales cannot be applied " + order + ": use dequantize");
        }
        Format a = input(gemm, gemm.a(), order);
        Format b = input(gemm, gemm.b(), order);
        boolean integers = isSmallInteger(a) && isSmallInteger(b);
        checkExactness(gemm, integers);
        if (accumulator.name().equals("integer") && !integers) {
            throw new BadInputException(
                    "the integer accumulator needs integers of up to 8 bits, but A is " + a + " and B is " + b);
        }
        if (order == ScaleOrder.INSTRUCTION) {
            return Optional.of(checkPromotion(
                    accumulator,
                    scalingModel(gemm.a(), gemm.b(), accumulator)
                            .orElseThrow(() -> new BadInputException(
                                    "no instruction of " + accumulator.name() + " applies the scales of " + gemm.a()
                                            + " and " + gemm.b() + ": choose another order"))));
        }
        if (!accumulator.isChip() || (integers && hasIntegerUnit(accumulator, a, b))) {
            return Optional.empty();
        }
        return Optional.of(checkPromotion(
                accumulator,
                models(accumulator, a, b).stream()
                        .filter(model -> model.scaleBlocks().isEmpty())
                        .findFirst()
                        .orElseThrow(() -> noModel(accumulator, a, b))));
    }

    private static void checkExactness(Gemm gemm, boolean integers) {
        if (gemm.accumulator().name().equals("exact") && (gemm.a().wasRounded || gemm.b().wasRounded)) {
            throw new BadInputException("an operand has more digits than f32, in which a GEMM works, so the sum would "
                    + "not be exact: cast it to f32 first");
        }
        boolean unscaled =
                gemm.a().quantized().isEmpty() && gemm.b().quantized().isEmpty();
        boolean rounds = gemm.accumulator().name().equals("f32")
                || gemm.accumulator().splits() > 1
                || gemm.accumulator().promotion() > 0;
        if (gemm.output().equals(Formats.INT32) && (!integers || !unscaled || rounds)) {
            throw new BadInputException("int32 output needs integers without scales and one exact sum, not " + gemm);
        }
    }

    private static MatrixModel checkPromotion(Accumulator accumulator, MatrixModel model) {
        if (accumulator.promotion() % model.span() != 0) {
            throw new BadInputException(accumulator + " would promote inside a step: " + model + " adds " + model.span()
                    + " products at once, so use a multiple of that");
        }
        return model;
    }

    private static BadInputException noModel(Accumulator accumulator, Format a, Format b) {
        List<List<Format>> known = MatrixModel.named(accumulator.name()).stream()
                .map(MatrixModel::inputs)
                .distinct()
                .toList();
        return new BadInputException(accumulator.name() + " has no model for A in " + a + " and B in " + b
                + ": both must "
                + (known.getFirst().isEmpty() ? "be floats of up to 10 fraction bits" : "come from one of " + known)
                + (hasIntegerUnit(accumulator, Formats.INT8, Formats.INT8) ? ", or be int8" : "")
                + ". Convert them, dequantize to bf16 or f16, "
                + "or accumulate in f32 or exact");
    }

    /** The format in which an operand reaches the accumulator. */
    private static Format input(Gemm gemm, Operand operand, ScaleOrder order) {
        return order == ScaleOrder.DEQUANTIZE && operand.quantized().isPresent()
                ? gemm.dequantizedFormat()
                : operand.elements().format();
    }

    private static boolean isSmallInteger(Format format) {
        return format instanceof IntFormat && format.bits() <= Byte.SIZE;
    }

    private static boolean hasIntegerUnit(Accumulator accumulator, Format a, Format b) {
        return Architecture.all().stream()
                .filter(chip -> chip.accumulator().equals(Optional.of(accumulator.name())))
                .anyMatch(chip -> chip.multiplies(asWhole(a)) && chip.multiplies(asWhole(b)));
    }

    // Fraction bits are a constant scale: the unit multiplies the codes.
    private static Format asWhole(Format format) {
        return format instanceof IntFormat integers && integers.isSigned() ? IntFormat.signed(format.bits()) : format;
    }

    private static Optional<Scheme> scheme(Operand operand) {
        return operand.quantized().map(QuantizedTensor::scheme);
    }

    /** Why an operand's scales cannot be taken out of a run of products, if they cannot. */
    private static Optional<String> inseparable(Operand operand) {
        if (operand.quantized().flatMap(tensor -> tensor.scales().groupIndex()).isPresent()) {
            return Optional.of(operand + " has a group index");
        }
        return scheme(operand)
                .filter(scheme -> scheme.scaleRule().zeroPoint() == ZeroPoint.FLOAT)
                .map(scheme -> operand + " has float zero points");
    }

    private static List<MatrixModel> models(Accumulator accumulator, Format a, Format b) {
        return MatrixModel.named(accumulator.name()).stream()
                .filter(model -> model.multiplies(a, b))
                .toList();
    }

    private static Optional<MatrixModel> scalingModel(Operand a, Operand b, Accumulator accumulator) {
        if (a.quantized().isEmpty()
                || b.quantized().isEmpty()
                || inseparable(a).or(() -> inseparable(b)).isPresent()) {
            return Optional.empty();
        }
        Scheme left = a.quantized().get().scheme();
        Scheme right = b.quantized().get().scheme();
        long block = left.granularity().blockColumns();
        Format scales = left.scaleRule().scaleFormat();
        boolean alike = block == right.granularity().blockColumns()
                && scales.equals(right.scaleRule().scaleFormat());
        if (!alike || !(scales.equals(Formats.E8M0) || (scales.equals(Formats.E4M3FN) && block == 16))) {
            return Optional.empty();
        }
        return models(accumulator, left.format(), right.format()).stream()
                .filter(model -> model.scaleBlocks().stream().anyMatch(length -> length == block))
                .findFirst();
    }
}
