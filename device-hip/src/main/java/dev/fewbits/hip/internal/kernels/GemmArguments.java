package dev.fewbits.hip.internal.kernels;

import dev.fewbits.backend.Cast;
import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator.SplitOrder;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.internal.gemm.Schedule.Interval;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Builds the Product of schedule.h, which every GEMM kernel takes, and the panels that it points to. */
final class GemmArguments {
    /** The constants of Presentation in operands.hip. */
    private enum Presentation {
        BARE,
        CENTRED,
        DEQUANTIZED,
        BLOCK_SCALED,
        GROUP_SCALED
    }

    static final Program OPERANDS = Program.of("operands.hip");

    private static final List<Format> OUTPUTS = List.of(Formats.F32, Formats.BF16, Formats.F16, Formats.INT32);

    private final Job job;
    private final Schedule schedule;
    private final int tile;

    /** @param tile a multiple of the rows, of either operand, that the kernel reads together */
    GemmArguments(Job job, Schedule schedule, int tile) {
        this.job = job;
        this.schedule = schedule;
        this.tile = tile;
    }

    /** The rows of a panel, which are enough for whole tiles. */
    private long pitch(Operand operand) {
        return Math.ceilDiv(operand.elements().rows(), tile) * tile;
    }

    Struct writingTo(long result) {
        Gemm gemm = schedule.gemm;
        return new Struct()
                .longs(result, addends(gemm, gemm.start()), addends(gemm, gemm.bias()))
                .longs(job.input(MemorySegment.ofArray(intervals(schedule))))
                .longs(scalePanel(gemm.a()), scalePanel(gemm.b()), job.status)
                .longs(gemm.m(), gemm.n(), pitch(gemm.a()), pitch(gemm.b()))
                .ints(schedule.intervals.size(), order(schedule))
                .flag(schedule.scalesSums)
                .flag(schedule.accumulatorTakesStart)
                .ints(OUTPUTS.indexOf(gemm.output()), OUTPUTS.indexOf(schedule.accumulator.partialFormat()))
                .ints(schedule.keepsNans() ? 0 : schedule.nanBits())
                .flag(schedule.limitsToInt32);
    }

    /** As the ScaleOrder of schedule.h. */
    static int order(Schedule schedule) {
        return switch (schedule.order) {
            case A_THEN_B -> 0;
            case B_THEN_A -> 1;
            case PRODUCT, DEQUANTIZE, INSTRUCTION -> 2;
        };
    }

    private long addends(Gemm gemm, Optional<Tensor> given) {
        if (given.isEmpty()) {
            return 0;
        }
        Tensor tensor = given.get();
        Format format = gemm.output().equals(Formats.INT32) ? Formats.F64 : Formats.F32;
        if (tensor.format().equals(format)) {
            return job.input(tensor);
        }
        long converted = job.scratch(Tensor.byteSize(format, tensor.shape()));
        Struct casting = KernelArguments.casting(job, Cast.ieee(tensor, format), converted);
        job.launch(CastKernel.ELEMENTWISE, "cast_any", KernelArguments.octets(tensor), casting);
        return converted;
    }

    /** The Interval structs, with the slices in the order of their joining. */
    private static int[] intervals(Schedule schedule) {
        List<List<Interval>> slices = new ArrayList<>();
        for (int from = 0, at = 0; at < schedule.intervals.size(); at++) {
            if (schedule.intervals.get(at).endsSlice()) {
                slices.add(schedule.intervals.subList(from, at + 1));
                from = at + 1;
            }
        }
        SplitOrder order = schedule.accumulator.splitOrder();
        IntStream.Builder words = IntStream.builder();
        for (int done = 0; done < slices.size(); done++) {
            int joins = Math.min(done, 1);
            if (order == SplitOrder.PAIRWISE) {
                // The stack holds one sum for each bit that is set in the count of finished slices.
                joins = done == slices.size() - 1 ? Integer.bitCount(done) : Integer.numberOfTrailingZeros(~done);
            }
            for (Interval each : slices.get(order == SplitOrder.DESCENDING ? slices.size() - 1 - done : done)) {
                words.add(each.from()).add(each.to()).add(each.segment()).add(joins);
                words.add(each.endsSegment() ? 1 : 0).add(each.endsSlice() ? 1 : 0);
                words.add(each.from() == 0 ? 1 : 0).add(0);
            }
        }
        return words.build().toArray();
    }

    private long scalePanel(Operand operand) {
        if (!schedule.scalesSums) {
            return 0;
        }
        long entries = pitch(operand) * schedule.segmentStarts.length;
        long panel = job.scratch(entries * Float.BYTES);
        job.launch(OPERANDS, "lay_out_scales", entries, side(operand, 0, 0, panel));
        return panel;
    }

    /** The addresses of an operand's values and, for a chip's model, of their exponents. */
    long[] valuePanels(Operand operand) {
        long entries = pitch(operand) * schedule.gemm.k();
        long values = job.scratch(entries * Float.BYTES);
        long exponents = schedule.model == null ? 0 : job.scratch(entries * Integer.BYTES);
        job.launch(OPERANDS, "lay_out_values", entries, side(operand, values, exponents, 0));
        return new long[] {values, exponents};
    }

    /** As {@link #valuePanels}, in the form of pairs.h, with K filled up to whole steps. */
    long[] pairPanels(Operand operand, int step) {
        long pairs = pitch(operand) * Math.ceilDiv(schedule.gemm.k(), step) * step / 2;
        long values = job.scratch(2 * pairs * Float.BYTES);
        long exponents = job.scratch(pairs * Integer.BYTES);
        job.launch(OPERANDS, "lay_out_pairs", pairs, side(operand, values, exponents, 0));
        return new long[] {values, exponents};
    }

    @SuppressWarnings("EnumOrdinal") // the order is that of operands.hip
    private Struct side(Operand operand, long values, long exponents, long scales) {
        MatrixModel model = schedule.model;
        int minExponent = inputFormat(schedule, operand) instanceof FloatFormat floats ? floats.minExponent() : 0;
        Struct dequantized = KernelArguments.tensor(0, operand.elements(), schedule.gemm.dequantizedFormat());
        return new Struct()
                .struct(operand.quantized()
                        .map(quantized -> DequantizeKernel.scaling(job, dequantized, quantized))
                        .orElseGet(() -> DequantizeKernel.scaling(job, dequantized, operand.elements())))
                .longs(values, exponents, scales, job.input(MemorySegment.ofArray(schedule.segmentStarts)))
                .longs(schedule.segmentStarts.length, pitch(operand))
                .ints(presentation(schedule, operand).ordinal())
                .ints(minExponent)
                .floats(
                        switch (model == null ? MatrixModel.Flush.NONE : model.flush()) {
                            case NONE -> 0;
                            case F32 -> Float.MIN_NORMAL;
                            case ALL -> Math.scalb(1f, minExponent);
                        })
                .ints(model != null && model.sum() == MatrixModel.Sum.PAIRWISE ? 0 : Integer.MIN_VALUE);
    }

    private static Presentation presentation(Schedule schedule, Operand operand) {
        if (operand.quantized().isEmpty()) {
            return Presentation.BARE;
        }
        boolean sumsGroups = schedule.model != null && schedule.model.sum() == MatrixModel.Sum.BLOCKS;
        return switch (schedule.order) {
            case DEQUANTIZE -> Presentation.DEQUANTIZED;
            case INSTRUCTION -> sumsGroups ? Presentation.GROUP_SCALED : Presentation.BLOCK_SCALED;
            case A_THEN_B, B_THEN_A, PRODUCT -> Presentation.CENTRED;
        };
    }

    /** The format in which an operand reaches the accumulator. */
    static Format inputFormat(Schedule schedule, Operand operand) {
        return presentation(schedule, operand) == Presentation.DEQUANTIZED
                ? schedule.gemm.dequantizedFormat()
                : operand.elements().format();
    }
}
