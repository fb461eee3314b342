package dev.fewbits.quant;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Labels;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.quant.ScaleRule.Application;
import dev.fewbits.quant.ScaleRule.Method;
import dev.fewbits.quant.ScaleRule.Precision;
import dev.fewbits.quant.ScaleRule.Quirks;
import dev.fewbits.quant.ScaleRule.Shift;
import dev.fewbits.quant.ScaleRule.TensorScale;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A scheme's options while they are being read: each option's text form, in both directions. */
final class SchemeDraft {
    static final String GRANULARITY = "granularity";

    final Format format;

    @Nullable
    Granularity granularity;

    Method method = Method.AMAX;
    ZeroPoint zeroPoint = ZeroPoint.NONE;
    Shift shift = Shift.AFTER;
    float threshold;
    double percentile = 100;
    float tensorAmax;
    int levels = 1;
    TensorScale tensorScale = TensorScale.MULTIPLY;
    float max;
    float minScale;
    float minAmax;
    Precision precision = Precision.F32;

    Quirks quirks = Quirks.NONE;
    Rounding rounding = Rounding.NEAREST_EVEN;
    Overflow overflow = Overflow.SATURATE;
    long seed;
    private @Nullable FloatFormat statedScaleFormat;
    private @Nullable Application statedApplication;
    private int axis = 1;

    SchemeDraft(Format format) {
        this.format = format;
    }

    FloatFormat scaleFormat() {
        if (statedScaleFormat != null) {
            return statedScaleFormat;
        }
        return method.isPowerOfTwo() ? Formats.E8M0 : Formats.F32;
    }

    /** A codebook's values are multiplied by the reciprocal, as in bitsandbytes, which a power of two makes no different. */
    Application application() {
        if (statedApplication != null) {
            return statedApplication;
        }
        return format instanceof Codebook && !scaleFormat().equals(Formats.E8M0)
                ? Application.RECIPROCAL
                : Application.DIVIDE;
    }

    Granularity requireGranularity() {
        if (granularity == null) {
            throw new BadInputException("it does not say which elements share a scale: add /tensor, /row, /token, "
                    + "/column, /group=N or /block=RxC, as in " + format + "/row");
        }
        if (axis == 0 && !granularity.isGroup()) {
            throw new BadInputException("axis= turns groups, and " + granularity + " is none");
        }
        return axis == 0 ? granularity.transposed() : granularity;
    }

    /** Applies one lower-case option and returns the setting that it changed. */
    String set(String option) {
        int equals = option.indexOf('=');
        String key = equals < 0 ? option : option.substring(0, equals).strip();
        String value = equals < 0 ? "" : option.substring(equals + 1).strip();
        if (equals < 0 || key.equals("group") || key.equals("block")) {
            return setShorthand(key, value);
        }
        switch (key) {
            case "axis" -> axis = parseAxis(value);
            case "scale" -> setMethod(Labels.parse("scale rule", value, Method.values()));
            case "scale-format" -> statedScaleFormat = parseScaleFormat(value);
            case "levels" -> levels = (int) parseWhole(key, value, 1, 2);
            case "tensor-scale" -> tensorScale = Labels.parse("use of the tensor scale", value, TensorScale.values());
            case "zero" -> zeroPoint = Labels.parse("zero point", value, ZeroPoint.values());
            case "shift" -> shift = Labels.parse("time to shift", value, Shift.values());
            case "threshold" -> threshold = value.equals("default") ? 0 : parseNumber(key, value, false);
            case "percentile" -> percentile = parsePercentile(value);
            case "tensor-amax" -> tensorAmax = value.equals("default") ? 0 : parseNumber(key, value, false);
            case "max" -> max = value.equals("default") ? 0 : parseNumber(key, value, false);
            case "min-scale" -> minScale = parseNumber(key, value, true);
            case "min-amax" -> minAmax = parseNumber(key, value, true);
            case "work" -> precision = Labels.parse("working precision", value, Precision.values());
            case "apply" -> statedApplication = Labels.parse("way to apply a scale", value, Application.values());
            case "quirks" -> quirks = Labels.parse("set of quirks", value, Quirks.values());
            case "round" -> rounding = Rounding.parse(value);
            case "seed" -> seed = parseWhole(key, value, Long.MIN_VALUE, Long.MAX_VALUE);
            case "overflow" -> overflow = Overflow.parse(value);
            default -> throw unknownOption(option);
        }
        return key;
    }

    private String setShorthand(String key, String value) {
        if (key.equals("asym") || key.equals("sym")) {
            zeroPoint = key.equals("asym") ? ZeroPoint.INT : ZeroPoint.NONE;
            return key;
        }
        granularity = switch (key) {
            case "tensor" -> Granularity.TENSOR;
            case "row" -> Granularity.ROW;
            case "token" -> Granularity.TOKEN;
            case "column" -> Granularity.COLUMN;
            case "group" -> Granularity.group(parseSize(key, value));
            case "block" -> parseBlock(value);
            default -> throw unknownOption(key);
        };
        return GRANULARITY;
    }

    private void setMethod(Method chosen) {
        // These keep the format of the scales that they replace: mxfp4/scale=given still takes e8m0.
        if (chosen == Method.GIVEN || chosen == Method.MSE) {
            statedScaleFormat = scaleFormat();
        }
        method = chosen;
    }

    /** Every setting as the option that states it, in the order of printing. */
    Map<String, String> options() {
        Map<String, String> options = new LinkedHashMap<>();
        options.put(GRANULARITY, String.valueOf(granularity));
        options.put("axis", "axis=" + axis);
        options.put("zero", zeroPoint == ZeroPoint.INT ? "asym" : "zero=" + zeroPoint);
        options.put("shift", "shift=" + shift);
        options.put("scale", "scale=" + method);
        options.put("threshold", "threshold=" + printOrDefault(threshold));
        options.put(
                "percentile",
                "percentile="
                        + BigDecimal.valueOf(percentile).stripTrailingZeros().toPlainString());
        options.put("scale-format", "scale-format=" + scaleFormat());
        options.put("levels", "levels=" + levels);
        options.put("tensor-scale", "tensor-scale=" + tensorScale);
        options.put("tensor-amax", "tensor-amax=" + printOrDefault(tensorAmax));
        options.put("max", "max=" + printOrDefault(max));
        options.put("min-scale", "min-scale=" + print(minScale));
        options.put("min-amax", "min-amax=" + print(minAmax));
        options.put("work", "work=" + precision);
        options.put("apply", "apply=" + application());
        options.put("quirks", "quirks=" + quirks);
        options.put("round", "round=" + rounding);
        options.put("seed", "seed=" + seed);
        options.put("overflow", "overflow=" + overflow);
        return options;
    }

    private static String printOrDefault(float number) {
        return number == 0 ? "default" : print(number);
    }

    private static String print(float number) {
        return Float.toString(number)
                .replace(".0E", "E")
                .replaceFirst("\\.0$", "")
                .replace('E', 'e');
    }

    private static Granularity parseBlock(String value) {
        String[] sides = value.split("[x×]", -1);
        if (sides.length != 2) {
            throw new BadInputException("block= takes ROWSxCOLUMNS, as in block=128x128, not '" + value + "'");
        }
        return Granularity.block(parseSize("block", sides[0].strip()), parseSize("block", sides[1].strip()));
    }

    private static double parsePercentile(String value) {
        double percent = parseNumber("percentile", value, false) > 100 ? 0 : Double.parseDouble(value);
        if (percent <= 50 || percent > 100) {
            throw new BadInputException(
                    "percentile= takes a number above 50 and up to 100, such as 99.9, not " + value);
        }
        return percent;
    }

    private static int parseAxis(String value) {
        return Math.floorMod(parseWhole("axis", value, -2, 1), 2);
    }

    private static FloatFormat parseScaleFormat(String value) {
        if (Format.parse(value) instanceof FloatFormat scales) {
            return scales;
        }
        throw new BadInputException("scale-format= takes a float format, not " + value);
    }

    private static int parseSize(String key, String value) {
        return (int) parseWhole(key, value, 1, Integer.MAX_VALUE);
    }

    private static long parseWhole(String key, String value, long lowest, long highest) {
        String refusal = key + "= takes a whole number from " + lowest + " to " + highest + ", not '" + value + "'";
        long number;
        try {
            number = Long.parseLong(value);
        } catch (NumberFormatException e) {
            throw new BadInputException(refusal, e);
        }
        if (number < lowest || number > highest) {
            throw new BadInputException(refusal);
        }
        return number;
    }

    private static float parseNumber(String key, String value, boolean mayBeZero) {
        String refusal = key + "= takes a positive number that fits f32, such as 127.5 or 1e-10, not '" + value + "'";
        float number;
        try {
            number = new BigDecimal(value).floatValue();
        } catch (NumberFormatException e) {
            throw new BadInputException(refusal, e);
        }
        if (Float.isInfinite(number) || number < 0 || (number == 0 && !mayBeZero)) {
            throw new BadInputException(refusal);
        }
        return Math.abs(number);
    }

    private BadInputException unknownOption(String option) {
        return new BadInputException("unknown option '" + option + "': use tensor, row, token, column, group=N, "
                + "block=RxC, asym, or KEY=VALUE with a key from "
                + options().keySet().stream().skip(1).toList());
    }
}
