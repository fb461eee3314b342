package dev.fewbits.explain.internal.quantizer;

import dev.fewbits.formats.Draws;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.judge.Decoding;
import dev.fewbits.internal.judge.ScalesAsRead;
import dev.fewbits.internal.rule.ElementRule;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import java.util.function.LongToDoubleFunction;

/** Holds single elements of a quantization kernel's output against a replay. */
public final class QuantizerTrial {
    /** The ways in which a correct kernel may divide by the scale. They differ in the last bit of the quotient. */
    public enum Division {
        STATED("as the scheme defines"),
        QUOTIENT("as x / scale gives"),
        RECIPROCAL("as x * (1 / scale) gives"),
        RATIO("as x * (max / amax) gives"),
        EXACT("as x / scale in f64 gives"),
        APPROXIMATE("as an approximate f32 division may give");

        public final String words;

        Division(String words) {
            this.words = words;
        }
    }

    /** Four f32 roundings: a reciprocal, an approximate division, and the scale's own. */
    private static final double SLACK = 0x1p-21;

    private final QuantizerDump dump;
    private final QuantizerReplay replay;
    private final Division division;
    private final ScaleRule scaleRule;
    private final ElementRule rule;
    private final ScalesAsRead right;
    private final LongToDoubleFunction decode;

    public QuantizerTrial(QuantizerDump dump, QuantizerReplay replay, Division division) {
        this.dump = dump;
        this.replay = replay;
        this.division = division;
        scaleRule = replay.scheme().scaleRule();
        rule = new ElementRule(replay.scheme(), replay.used().outer(), dump.input.format());
        right = dump.hasGivenScales() ? replay.found() : dump.scalesUnder(replay.scheme());
        decode = Decoding.of(dump.scheme().format());
    }

    public boolean rejects(long index) {
        return rejects((int) (index / dump.columns), (int) (index % dump.columns));
    }

    public boolean rejects(int row, int column) {
        long index = (long) row * dump.columns + column;
        if (replay.exceptions().lost().test(index)) {
            return false;
        }
        double element = decode.applyAsDouble(dump.code(row, column));
        int source = replay.source().applyAsInt(column);
        if (source >= dump.columns) {
            return dump.code(row, column) != 0;
        }
        int blockRow = right.blocks().rowOf().applyAsInt(row);
        int blockColumn = right.blocks().columnOf().applyAsInt(source);
        if (dump.amax(blockRow, blockColumn) == 0 && admitsInZeroBlock(element, blockRow, blockColumn)) {
            return false;
        }
        return !admitsScale(blockRow, blockColumn)
                || !admitsElement(element, dump.values.at(row, source), blockRow, blockColumn, index);
    }

    // Projects store 0, 1 or a small floor as the scale of such a block, so only its values count.
    private boolean admitsInZeroBlock(double element, int row, int column) {
        double value = replay.found().value(element, row, column);
        double origin =
                rule.resolved.zeroPoint == ZeroPoint.INT ? replay.used().zeros().at(row, column) : 0;
        boolean isCodeOfZero =
                rule.resolved.zeroPoint != ZeroPoint.FLOAT && Double.isFinite(value) && gives(element, 0, origin, 0);
        return value == 0
                || isCodeOfZero
                || dump.stored.value(element, row, column) == 0
                || (replay.exceptions().zeroBlocksAreNaN() && !Double.isFinite(value));
    }

    private boolean admitsScale(int row, int column) {
        ScalesAsRead found = replay.found();
        double scale = found.scales().at(row, column);
        double wanted = right.scales().at(row, column);
        Format format = scaleRule.scaleFormat();
        boolean scaleFits = Double.compare(scale, wanted) == 0
                || (format.equals(Formats.F32) ? isClose(scale, wanted) : isOtherSideOfTie(scale, row, column));
        double offsetSlack = format.equals(Formats.F32) ? SLACK * dump.amax(row, column) : 0;
        return scaleFits
                && (Float.compare(found.outer(), right.outer()) == 0 || isClose(found.outer(), right.outer()))
                && found.zeros().at(row, column) == right.zeros().at(row, column)
                && Math.abs(found.offsets().at(row, column) - right.offsets().at(row, column)) <= offsetSlack;
    }

    private static boolean isClose(double value, double wanted) {
        return Math.abs(value - wanted) <= SLACK * wanted;
    }

    private boolean isOtherSideOfTie(double scale, int row, int column) {
        if (scaleRule.method() != ScaleRule.Method.AMAX || scaleRule.zeroPoint() != ZeroPoint.NONE || !(scale > 0)) {
            return false;
        }
        double ideal = (double) dump.amax(row, column) / scaleRule.max() / scaleRule.effectiveScale(1, right.outer());
        Format format = scaleRule.scaleFormat();
        return scale == format.round(ideal * (1 - SLACK)) || scale == format.round(ideal * (1 + SLACK));
    }

    private boolean admitsElement(double element, double input, int row, int column, long index) {
        ScalesAsRead used = replay.used();
        float stored = (float) used.scales().at(row, column);
        float zero =
                (float) (rule.resolved.zeroPoint == ZeroPoint.FLOAT ? used.offsets() : used.zeros()).at(row, column);
        float value = (float) replay.input().applyAsDouble(input);
        double scaled = scaled(value, stored, zero, dump.amax(row, column));
        double origin = rule.resolved.shiftsRounded ? zero : rule.resolved.origin;
        double draw = Draws.at(replay.scheme().seed(), index);
        if (gives(element, scaled, origin, draw)) {
            return true;
        }
        if (division != Division.APPROXIMATE) {
            return false;
        }
        float scale = rule.scale(stored);
        double slack = rule.resolved.zeroPoint == ZeroPoint.FLOAT
                ? SLACK * (Math.abs(value) + Math.abs(zero)) / scale
                : isPowerOfTwo(scale)
                        ? 0
                        : SLACK * (Math.abs(scaled) + (rule.resolved.shiftsFirst ? Math.abs(zero) : 0));
        boolean random = replay.encoding().rounding() == Rounding.STOCHASTIC;
        return gives(element, scaled - slack, origin, random ? 0 : draw)
                || gives(element, scaled + slack, origin, random ? 0 : draw)
                || (random && gives(element, scaled, origin, Math.nextDown(1.0)));
    }

    private static boolean isPowerOfTwo(float scale) {
        return scale == Math.scalb(1f, Math.getExponent(scale));
    }

    private double scaled(float value, float stored, float zero, float amax) {
        if (division == Division.STATED || division == Division.APPROXIMATE || rule.isStepwise()) {
            return rule.scaled(value, rule.factor(stored), zero);
        }
        float scale = rule.scale(stored);
        float centred = rule.resolved.zeroPoint == ZeroPoint.FLOAT ? value - zero : value;
        return switch (division) {
            case RECIPROCAL -> centred * (1 / scale);
            case RATIO -> isClose(scale, amax / scaleRule.max()) ? centred * (scaleRule.max() / amax) : centred / scale;
            case EXACT -> (double) centred / scale;
            default -> centred / scale;
        };
    }

    private boolean gives(double element, double scaled, double origin, double draw) {
        long code = replay.encoding().code(scaled, origin, draw);
        double wanted = code < 0 ? Double.NaN : decode.applyAsDouble(code);
        return wanted == element || (Double.isNaN(wanted) && Double.isNaN(element));
    }
}
