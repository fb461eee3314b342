package dev.fewbits.evidence;

import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.testing.ExactFormat;
import java.util.function.DoubleUnaryOperator;

/** The oracle for plain schemes: the textbook formulas in f32, for blocks that are neither zero, tiny nor huge. */
final class PlainFormulas {
    private static final ExactFormat E4M3 = ExactFormat.named("e4m3fn");

    /**
     * One block's parameters.
     *
     * @param scale the stored multiplier
     * @param toElement from a value to its element, before rounding
     * @param toValue from an element back to its value
     */
    record Block(float scale, float zero, DoubleUnaryOperator toElement, DoubleUnaryOperator toValue) {
        static Block symmetric(float stored, float scale) {
            return new Block(stored, 0, x -> (float) x / scale, element -> (float) element * scale);
        }
    }

    private PlainFormulas() {}

    /** The block under the rule that a scheme's options name. */
    static Block block(String options, ExactFormat element, float[] block, float tensorAmax) {
        float low = block[0];
        float high = block[0];
        for (float value : block) {
            low = Math.min(low, value);
            high = Math.max(high, value);
        }
        float amax = Math.max(high, -low);
        float max = (float) element.max();
        float steps = element.codeCount() - 1;
        return switch (options) {
            case "",
                    "/round=nearest-away",
                    "/round=toward-zero",
                    "/round=up",
                    "/round=down",
                    "/round=stochastic/seed=5" -> Block.symmetric(amax / max, amax / max);
            case "/asym" -> {
                float scale = (Math.max(high, 0) - Math.min(low, 0)) / steps;
                float zero = (float) element.nearest(element.min() - Math.rint(Math.min(low, 0) / scale));
                yield new Block(scale, zero, x -> Math.rint((float) x / scale) + zero, q -> ((float) q - zero) * scale);
            }
            case "/scale-format=e4m3fn/levels=2" -> {
                float outer = tensorScale(element, tensorAmax);
                float inner = (float) Math.max(E4M3.nearest(amax / max / outer), 0x1p-9);
                yield Block.symmetric(inner, outer * inner);
            }
            default -> {
                float scale = (float) powerOfTwo(options, element, amax);
                yield Block.symmetric(scale, scale);
            }
        };
    }

    static float tensorScale(ExactFormat element, float tensorAmax) {
        return tensorAmax / (float) (E4M3.max() * element.max());
    }

    /** The smallest e8m0 scale that satisfies the rule's defining inequality, found by trying them all. */
    static double powerOfTwo(String rule, ExactFormat element, float amax) {
        double topBinade = 1;
        while (topBinade * 2 <= element.max()) {
            topBinade *= 2;
        }
        double[] rungs = element.rungs();
        double topStep = rungs[rungs.length - 1] - element.max();
        double scale = 0x1p-127;
        for (; scale < 0x1p127; scale *= 2) {
            double scaled = amax / scale;
            boolean fits = switch (rule) {
                case "/scale=floor" -> scaled < 2 * topBinade;
                case "/scale=ceil" -> scaled <= topBinade;
                case "/scale=even" -> scaled < 2 * topBinade - topStep / 2;
                case "/scale=rceil" -> scaled <= element.max();
                default -> throw new IllegalArgumentException(rule);
            };
            if (fits) {
                break;
            }
        }
        return scale;
    }

    static int code(String options, ExactFormat element, double unrounded, double draw) {
        Rounding rounding =
                options.startsWith("/round=") ? Rounding.parse(options.split("[=/]", -1)[2]) : Rounding.NEAREST_EVEN;
        return element.encode(unrounded, rounding, Overflow.SATURATE, draw);
    }
}
