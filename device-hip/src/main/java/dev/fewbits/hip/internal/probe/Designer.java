package dev.fewbits.hip.internal.probe;

import dev.fewbits.formats.FloatFormat;
import dev.fewbits.hip.internal.kernels.Instruction;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Draws dot products in which the last bits of a step show. On plain random data they would be rounded away, so large terms
 * cancel and leave the small ones, or a sum lies on a tie that the small ones decide.
 */
final class Designer {
    private static final int BIAS_OF_SCALES = 127;
    private static final int[] SPECIAL_STARTS = {
        0, 1, 0x7FFFFF, 0x800000, 0x7F7FFFFF, 0x7F800000, 0x7FC12345, 0x7F812345, 0x3F800000
    };

    private final Instruction instruction;
    private final SplittableRandom random = new SplittableRandom(1);
    private int resultBits = 23;

    // The dot product in hand. Its terms lie where k has `fixed` in all bits but the `free` ones, often in one step.
    private int[] a = {};
    private int[] b = {};
    private int[] scalesA = {};
    private int[] scalesB = {};
    private int free;
    private int fixed;

    Designer(Instruction instruction) {
        this.instruction = instruction;
    }

    /** Says where ties lie. */
    void expectResultBits(int bits) {
        resultBits = bits;
    }

    List<Dot> draw(int count) {
        return Stream.generate(this::next).limit(count).toList();
    }

    private Dot next() {
        int k = instruction.k();
        a = new int[k];
        b = new int[k];
        free = oneIn(4) ? k - 1 : random.nextInt(k) & (oneIn(2) ? random.nextInt(k) : -1);
        fixed = (oneIn(2) ? k - 1 : random.nextInt(k)) & ~free;
        drawScales();
        int top = drawTop();
        float c = switch (random.nextInt(8)) {
            case 0, 1 -> spread(top);
            case 2, 3, 4 -> cancelling(top);
            case 5, 6 -> onTie(top);
            default -> special(top);
        };
        return new Dot(a, b, scalesA, scalesB, Float.floatToRawIntBits(c));
    }

    private void drawScales() {
        int blocks = instruction.isScaled() ? instruction.k() / Instruction.BLOCK : 0;
        int reach = random.nextInt(3) * 10 + 1;
        scalesA = random.ints(blocks, BIAS_OF_SCALES - reach + 1, BIAS_OF_SCALES + 1)
                .toArray();
        scalesB = random.ints(blocks, BIAS_OF_SCALES - reach + 1, BIAS_OF_SCALES + 1)
                .toArray();
    }

    /** The exponent of the largest term: mostly high enough to leave room below it. */
    private int drawTop() {
        int highest = Math.getExponent(instruction.a().max())
                + Math.getExponent(instruction.b().max());
        int lowest = instruction.a().minExponent() + instruction.b().minExponent();
        if (highest < Float.MAX_EXPONENT) {
            return oneIn(8) ? random.nextInt(lowest - 2, highest + 1) : highest - random.nextInt(4);
        }
        return oneIn(6) ? random.nextInt(-160, -115) : oneIn(12) ? random.nextInt(124, 131) : random.nextInt(-20, 20);
    }

    private float spread(int top) {
        int width = random.nextInt(1, 42);
        double sum = scatter(2 * instruction.k(), top, width);
        return oneIn(3) ? (float) -sum : oneIn(3) ? 0 : start(top + random.nextInt(-40, 36), 23);
    }

    private float cancelling(int top) {
        scatter(8, top - random.nextInt(44), 4);
        int k = place();
        double large = put(k, significand(10), significand(10), top);
        int other = place();
        if (oneIn(3) || other == k || scaleAt(other) != scaleAt(k)) {
            return (float) -large;
        }
        a[other] = (int) instruction.a().encode(-instruction.a().decode(a[k]));
        b[other] = b[k];
        return oneIn(2) ? 0 : start(top - random.nextInt(44), 23);
    }

    private float onTie(int top) {
        int half = oneIn(2) ? top : top - resultBits - 1;
        int depth = random.nextInt(1, 26);
        scatter(3, half - depth, 2);
        put(place(), sign(), 1, half - (oneIn(6) ? 1 : 0) + (oneIn(6) ? 1 : 0));
        if (half != top && oneIn(2)) {
            put(place(), significand(10), significand(10), top);
            return oneIn(4) ? 0 : start(half - depth, 23);
        }
        double edge = oneIn(2) ? 1 : 2 - Math.scalb(1.0, -resultBits);
        int exponent = half + resultBits + 1;
        return oneIn(3) ? (float) Math.scalb(sign() * edge, exponent) : start(exponent, resultBits);
    }

    private float special(int top) {
        scatter(3, top, 8);
        for (int left = random.nextInt(4); left > 0; left--) {
            int k = place();
            a[k] = specialCode(instruction.a());
            b[k] = specialCode(instruction.b());
        }
        int bits = oneIn(3) ? random.nextInt(1 << 24) : SPECIAL_STARTS[random.nextInt(SPECIAL_STARTS.length)];
        return Float.intBitsToFloat(bits | (oneIn(2) ? Integer.MIN_VALUE : 0));
    }

    /** Any code, or one at either end of the range: zeros, subnormals, infinities and NaNs. */
    private int specialCode(FloatFormat format) {
        int signBit = 1 << (format.bits() - 1);
        int fraction = oneIn(2) ? 0 : random.nextInt(1 << format.mantissaBits());
        int magnitude = oneIn(2)
                ? random.nextInt(signBit)
                : oneIn(2) ? fraction : signBit - (1 << format.mantissaBits()) + fraction;
        return magnitude | (oneIn(2) ? signBit : 0);
    }

    /** Puts up to so many products at or just below an exponent, and returns about their sum. */
    private double scatter(int most, int exponent, int width) {
        for (int left = random.nextInt(most + 1); left > 0; left--) {
            put(place(), significand(10), significand(10), exponent - random.nextInt(width));
        }
        return IntStream.range(0, a.length).mapToDouble(this::product).sum();
    }

    /** Gives the product at k about this exponent, and returns it. */
    private double put(int k, double ofA, double ofB, int exponent) {
        FloatFormat left = instruction.a();
        FloatFormat right = instruction.b();
        int both = exponent - scaleAt(k);
        int least = Math.max(left.minExponent(), both - Math.getExponent(right.max()));
        int most = Math.min(Math.getExponent(left.max()), both - right.minExponent());
        int first = least <= most ? random.nextInt(least, most + 1) : least + (most - least) / 2;
        a[k] = (int) left.encode(Math.scalb(ofA, first));
        b[k] = (int) right.encode(Math.scalb(ofB, both - first));
        return product(k);
    }

    private double product(int k) {
        return Math.scalb(instruction.a().decode(a[k]) * instruction.b().decode(b[k]), scaleAt(k));
    }

    private int scaleAt(int k) {
        int block = k / Instruction.BLOCK;
        return scalesA.length == 0 ? 0 : scalesA[block] + scalesB[block] - 2 * BIAS_OF_SCALES;
    }

    private int place() {
        return fixed | (random.nextInt(instruction.k()) & free);
    }

    private float start(int exponent, int fractionBits) {
        return (float) Math.scalb(significand(fractionBits), exponent);
    }

    private double significand(int fractionBits) {
        return sign() * (oneIn(6) ? 1 : 1 + Math.scalb((double) random.nextInt(1 << fractionBits), -fractionBits));
    }

    private int sign() {
        return oneIn(2) ? 1 : -1;
    }

    private boolean oneIn(int cases) {
        return random.nextInt(cases) == 0;
    }
}
