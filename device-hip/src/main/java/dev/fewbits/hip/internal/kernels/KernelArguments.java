package dev.fewbits.hip.internal.kernels;

import dev.fewbits.backend.Cast;
import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;

/** Builds the structs of format.h, tensor.h, rule.h and operations.h. Enum constants are spelled out as their numbers there. */
final class KernelArguments {
    /** Fills the place of a rule that a kernel will not read. */
    static final Scheme NO_SCHEME = Scheme.parse("e4m3fn/tensor");

    private KernelArguments() {}

    static Struct format(Format format) {
        return switch (format) {
            case IntFormat ints ->
                new Struct()
                        .ints(ints.isSigned() ? 5 : 6, ints.bits(), ints.fractionBits(), ints.bias())
                        .longs(0);
            case Codebook table ->
                new Struct().ints(7, table.bits(), 0, table.values().length).pointerTo(entries(table));
            case FloatFormat floats -> {
                int kind = switch (floats.specials()) {
                    case IEEE -> 0;
                    case NAN_ONLY -> 1;
                    case FNUZ -> 2;
                    case FINITE -> 3;
                    case POWERS_OF_TWO -> 4;
                };
                yield new Struct()
                        .ints(kind, floats.bits(), floats.mantissaBits(), floats.bias())
                        .longs(0);
            }
        };
    }

    /** The Entry structs. */
    private static MemorySegment entries(Codebook table) {
        float[] values = table.values();
        float[] boundaries = table.boundaries();
        int[] codes = table.ascendingCodes();
        int[] words = new int[3 * values.length];
        for (int i = 0; i < values.length; i++) {
            words[3 * i] = Float.floatToRawIntBits(values[i]);
            words[3 * i + 1] = i < boundaries.length ? Float.floatToRawIntBits(boundaries[i]) : 0;
            words[3 * i + 2] = codes[i];
        }
        return MemorySegment.ofArray(words);
    }

    static int rounding(Rounding rounding) {
        return switch (rounding) {
            case NEAREST_EVEN -> 0;
            case NEAREST_AWAY -> 1;
            case TOWARD_ZERO -> 2;
            case UP -> 3;
            case DOWN -> 4;
            case STOCHASTIC -> 5;
        };
    }

    static int overflow(Overflow overflow) {
        return switch (overflow) {
            case SATURATE -> 0;
            case SATURATE_FINITE -> 1;
            case NON_FINITE -> 2;
        };
    }

    static Struct tensor(Job job, Tensor tensor) {
        return tensor(job.input(tensor), tensor, tensor.format());
    }

    /** Other memory in the shape of a tensor. */
    static Struct tensor(long address, Tensor shaped, Format format) {
        return new Struct().longs(address, shaped.rows(), shaped.columns()).struct(format(format));
    }

    /** The items of a kernel that gives each thread up to eight neighbours in a row. */
    static long octets(Tensor tensor) {
        return tensor.rows() * Math.ceilDiv(tensor.columns(), 8);
    }

    static Struct casting(Job job, Cast cast, long target) {
        return new Struct()
                .struct(tensor(job, cast.source()))
                .struct(tensor(target, cast.source(), cast.format()))
                .ints(rounding(cast.rounding()), overflow(cast.overflow()))
                .longs(cast.seed(), job.status);
    }

    static Struct scaling(Job job, Struct values, Struct codes, Struct rule, Struct scales) {
        return new Struct()
                .struct(values)
                .struct(codes)
                .struct(rule)
                .struct(scales)
                .longs(job.status);
    }

    /** Scales that exist already. */
    static Struct storedScales(Job job, BlockGrid grid, Scales scales) {
        return scales(
                        job.input(scales.multipliers()),
                        scales.zeroPoints().map(job::input).orElse(0L),
                        0,
                        grid,
                        scales.groupIndex().map(job::input).orElse(0L))
                .floats(scales.tensorScale().orElse(1f))
                .flag(false);
    }

    /** Scales that the job itself finds. */
    static Struct solvedScales(long multipliers, long zeroPoints, long ranges, BlockGrid grid) {
        return scales(multipliers, zeroPoints, ranges, grid, 0).floats(1).flag(true);
    }

    static Struct noScales() {
        return scales(0, 0, 0, NO_SCHEME.grid(), 0).floats(1).flag(false);
    }

    private static Struct scales(long multipliers, long zeroPoints, long ranges, BlockGrid grid, long groupIndex) {
        return new Struct()
                .longs(multipliers, zeroPoints, ranges)
                .struct(new Struct()
                        .longs(grid.blockRows(), grid.blockColumns(), grid.matrixRows())
                        .longs(Math.ceilDiv(grid.matrixRows(), grid.blockRows()), grid.gridColumns(), groupIndex));
    }
}
