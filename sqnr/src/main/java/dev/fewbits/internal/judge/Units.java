package dev.fewbits.internal.judge;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The matrix units that may multiply a pair of operands and keep an f32 sum.
 *
 * @param inputs the format in which the operands reach them
 * @param chips one name for each distinct model
 * @param step the fewest products that any of them adds before it cuts its sum toward zero
 */
record Units(FloatFormat inputs, List<String> chips, int step) {
    private static final Map<List<Format>, Units> KNOWN = new ConcurrentHashMap<>();

    static Units of(Replay replay) {
        return KNOWN.computeIfAbsent(List.of(replay.a().format(), replay.b().format()), Units::of);
    }

    private static Units of(List<Format> formats) {
        FloatFormat inputs = formats.stream().anyMatch(format -> format.bits() > Short.SIZE)
                ? Formats.TF32
                : formats.contains(Formats.F16) ? Formats.F16 : Formats.BF16;
        Map<List<?>, String> chips = new LinkedHashMap<>();
        int step = Integer.MAX_VALUE;
        for (MatrixModel model : MatrixModel.all()) {
            // Sums in pairs are f32's own.
            if (model.inputs().contains(inputs) && model.sum() != MatrixModel.Sum.PAIRWISE) {
                chips.putIfAbsent(List.of(model.sum(), model.products(), model.alignmentBits()), model.chip());
                step = model.roundsTowardZero() ? Math.min(step, model.products()) : step;
            }
        }
        // Integer units do not cut.
        boolean integers = formats.stream().allMatch(IntFormat.class::isInstance);
        return new Units(inputs, integers ? List.of() : List.copyOf(chips.values()), step);
    }
}
