package dev.fewbits.formats;

import dev.fewbits.formats.FloatFormat.Specials;
import java.math.BigDecimal;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The grammar of format names, in both directions. */
final class FormatNames {
    private static final Pattern FLOAT = Pattern.compile(
            "(?:(?:float|fp|f)(\\d{1,2})_?)?e(\\d{1,2})m(\\d{1,2})(?:b(-?\\d{1,4}))?_?(fnuz|fnu|fn|ieee|nan|finite|)");
    private static final Pattern SIGNED = Pattern.compile("(?:int|i)(\\d{1,2})(?:f(\\d{1,2}))?");
    private static final Pattern UNSIGNED = Pattern.compile("(?:uint|u)(\\d{1,2})(?:b(\\d{1,9}))?");

    private static final String CODEBOOK = "codebook:";

    private FormatNames() {}

    static Format parse(String text) {
        String name = text.strip().toLowerCase(Locale.ROOT).replaceFirst("^torch\\.", "");
        return switch (name) {
            case "bf16", "bfloat16" -> Formats.BF16;
            case "f16", "fp16", "float16", "half" -> Formats.F16;
            case "tf32", "tensorfloat32" -> Formats.TF32;
            case "f32", "fp32", "float32" -> Formats.F32;
            case "f64", "fp64", "float64", "double" -> Formats.F64;
            case "nf4" -> Formats.NF4;
            case "fp4" -> Formats.E2M1;
            case "fp8", "f8", "float8" -> throw ambiguous(text, "e4m3fn or e5m2 (OCP), e4m3fnuz or e5m2fnuz (MI300)");
            case "fp6", "f6", "float6" -> throw ambiguous(text, "e3m2 or e2m3");
            default -> spelledOut(text, name);
        };
    }

    private static Format spelledOut(String text, String name) {
        if (name.startsWith(CODEBOOK)) {
            return codebook(name);
        }
        Matcher parts = FLOAT.matcher(name);
        if (parts.matches()) {
            return floatFormat(text, parts);
        }
        if (parts.usePattern(SIGNED).matches()) {
            return IntFormat.fixedPoint(number(parts, 1, 0), number(parts, 2, 0));
        }
        if (parts.usePattern(UNSIGNED).matches()) {
            return IntFormat.biased(number(parts, 1, 0), number(parts, 2, 0));
        }
        throw new BadInputException("unknown format '" + text + "': use one of " + Formats.common()
                + ", or define one as eXmY[bBIAS][ieee|nan|fnuz|finite], intN, uintN[bBIAS] or codebook:V:V:...");
    }

    private static Codebook codebook(String name) {
        String[] words = name.substring(CODEBOOK.length()).split(":", -1);
        float[] values = new float[words.length];
        for (int i = 0; i < words.length; i++) {
            try {
                values[i] = new BigDecimal(words[i].strip()).floatValue();
            } catch (NumberFormatException e) {
                throw new BadInputException(
                        "a codebook is numbers between colons, as in codebook:-1:0:0.5:1, and '" + words[i]
                                + "' is none",
                        e);
            }
        }
        return Codebook.of(values);
    }

    private static FloatFormat floatFormat(String text, Matcher parts) {
        int exponentBits = number(parts, 2, 0);
        int mantissaBits = number(parts, 3, 0);
        String suffix = parts.group(5);
        if (exponentBits == 4 && mantissaBits == 3 && suffix.isEmpty()) {
            throw ambiguous(text, "e4m3fn (OCP, maximum 448), e4m3fnuz (MI300, maximum 240) or e4m3ieee");
        }
        Specials specials = specials(exponentBits, mantissaBits, suffix);
        int bias = number(parts, 4, usualBias(exponentBits, specials));
        FloatFormat format = FloatFormat.of(exponentBits, mantissaBits, bias, specials);
        if (number(parts, 1, format.bits()) != format.bits()) {
            throw new BadInputException(
                    "'" + text + "' contradicts itself: " + format + " has " + format.bits() + " bits");
        }
        return format;
    }

    // ml_dtypes' habit: under 8 bits nothing is spent on special values, with or without "fn".
    private static Specials specials(int exponentBits, int mantissaBits, String suffix) {
        boolean narrow = 1 + exponentBits + mantissaBits < 8;
        return switch (suffix) {
            case "ieee" -> Specials.IEEE;
            case "nan" -> Specials.NAN_ONLY;
            case "fnuz" -> Specials.FNUZ;
            case "finite" -> Specials.FINITE;
            case "fnu" -> Specials.POWERS_OF_TWO;
            case "fn" -> narrow ? Specials.FINITE : Specials.NAN_ONLY;
            default -> {
                if (exponentBits == 8 && mantissaBits == 0) {
                    yield Specials.POWERS_OF_TWO;
                }
                yield narrow ? Specials.FINITE : Specials.IEEE;
            }
        };
    }

    private static int usualBias(int exponentBits, Specials specials) {
        return (1 << (exponentBits - 1)) - (specials == Specials.FNUZ ? 0 : 1);
    }

    private static int number(Matcher parts, int group, int absent) {
        String digits = parts.group(group);
        return digits == null ? absent : Integer.parseInt(digits);
    }

    private static BadInputException ambiguous(String text, String choices) {
        return new BadInputException("the format '" + text + "' is ambiguous: choose " + choices);
    }

    static String of(Codebook format) {
        if (format.equals(Formats.NF4)) {
            return "nf4";
        }
        StringJoiner name = new StringJoiner(":", CODEBOOK, "");
        for (float value : format.values()) {
            name.add(Float.toString(value)
                    .replace(".0E", "E")
                    .replaceFirst("\\.0$", "")
                    .replace('E', 'e'));
        }
        return name.toString();
    }

    static String of(FloatFormat format) {
        if (format.equals(Formats.BF16)) {
            return "bf16";
        }
        if (format.equals(Formats.TF32)) {
            return "tf32";
        }
        if (format.equals(Formats.F16) || format.equals(Formats.F32) || format.equals(Formats.F64)) {
            return "f" + format.bits();
        }
        String fields = "e" + format.exponentBits() + "m" + format.mantissaBits();
        boolean usualBias = format.bias() == usualBias(format.exponentBits(), format.specials());
        boolean implied = !fields.equals("e4m3")
                && format.specials() == specials(format.exponentBits(), format.mantissaBits(), "");
        return fields + (usualBias ? "" : "b" + format.bias()) + (implied ? "" : suffix(format));
    }

    private static String suffix(FloatFormat format) {
        return switch (format.specials()) {
            case IEEE -> "ieee";
            case NAN_ONLY -> format.bits() < 8 ? "nan" : "fn";
            case FNUZ -> "fnuz";
            case FINITE -> "finite";
            case POWERS_OF_TWO -> "fnu";
        };
    }
}
