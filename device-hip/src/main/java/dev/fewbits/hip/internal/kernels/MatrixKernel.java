package dev.fewbits.hip.internal.kernels;

import dev.fewbits.chips.Architecture;
import dev.fewbits.chips.Fragment;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What the kernels on matrix instructions share. Their tiles come from the table of architectures alone. */
abstract sealed class MatrixKernel implements Kernel<Schedule, Long> permits AmdMatrixKernel, WgmmaKernel {
    /** What an instruction does about the operands' scales. */
    enum Scaling {
        /** Nothing: they are applied to its sums. */
        AFTERWARDS,
        /** It applies block scales itself. */
        INSIDE,
        /** B's integers become 16-bit floats on their way in, with their scales or before them. */
        WEIGHTS
    }

    /** Rows of codes in device memory. */
    record Rows(long address, long pitch) {}

    private static final Accumulator BLACKWELL = Accumulator.parse("blackwell");

    // 2^17 products of -128 by -128 overflow int32.
    private static final int LONGEST_INTEGER_SUM = (1 << 17) - 1;

    final Scaling scaling;
    private final String name;
    private final List<String> architectures;
    private final List<Format> formats;

    MatrixKernel(String name, List<String> architectures, List<Format> formats, Scaling scaling) {
        this.name = name;
        this.architectures = architectures;
        this.formats = formats;
        this.scaling = scaling;
    }

    /** Whether a fragment is this kernel's instruction. */
    abstract boolean uses(Fragment fragment);

    abstract Program program(Schedule schedule, Fragment fragment);

    abstract void launch(Job job, Schedule schedule, Program program, long result);

    @Override
    public final String name() {
        return name;
    }

    final Optional<Fragment> fragment(Architecture architecture, Schedule schedule) {
        List<Format> inputs = inputs(schedule);
        return architecture.fragments().stream()
                .filter(fragment -> uses(fragment) && formats.containsAll(inputs))
                .filter(fragment -> fragment.inputs().containsAll(inputs))
                .filter(fragment -> fragment.scaleBlocks().isEmpty() == (scaling != Scaling.INSIDE))
                .findFirst();
    }

    /** Its instruction on an architecture, for each pair of float formats that is worth probing. */
    final Stream<Instruction> instructions(Architecture architecture) {
        if (scaling == Scaling.WEIGHTS || !architectures.contains(architecture.name())) {
            return Stream.empty();
        }
        return architecture.fragments().stream()
                .filter(fragment -> uses(fragment) && formats.containsAll(fragment.inputs()))
                .filter(fragment -> fragment.scaleBlocks().isEmpty() == (scaling != Scaling.INSIDE))
                .flatMap(fragment -> fragment.inputs().stream()
                        .filter(FloatFormat.class::isInstance)
                        .flatMap(a -> fragment.inputs().stream()
                                // Of the 25 pairs with scales: each format with itself, and the widest with the
                                // narrowest.
                                .filter(b -> scaling != Scaling.INSIDE
                                        || a.equals(b)
                                        || (a.equals(Formats.E4M3FN) && b.equals(Formats.E2M1)))
                                .map(b -> new Instruction(
                                        name,
                                        (FloatFormat) a,
                                        (FloatFormat) b,
                                        fragment.k(),
                                        scaling == Scaling.INSIDE))));
    }

    /** The formats of A and B as the instruction gets them. Integer weights are exact in either 16-bit float. */
    final List<Format> inputs(Schedule schedule) {
        Format a = GemmArguments.inputFormat(schedule, schedule.gemm.a());
        Format b = GemmArguments.inputFormat(schedule, schedule.gemm.b());
        return List.of(a, scaling == Scaling.WEIGHTS && b instanceof IntFormat ? a : b);
    }

    /** The cuts of K that this kernel makes. Only the native accumulator leaves it a choice. */
    private Schedule lowered(Schedule asked) {
        if (!asked.accumulator.equals(Accumulator.NATIVE) || asked.order == ScaleOrder.DEQUANTIZE) {
            return asked;
        }
        if (inputs(asked).stream().allMatch(Formats.INT8::equals)) {
            return new Schedule(asked.gemm.withAccumulator(Accumulator.INTEGER).withScaleOrder(asked.order));
        }
        // Blackwell's instructions take the same block scales as AMD's, so its schedule has the right cuts.
        Gemm scaledInside = Gemm.of(asked.gemm.a(), asked.gemm.b()).withAccumulator(BLACKWELL);
        return scaling == Scaling.INSIDE && scaledInside.scaleOrder() == ScaleOrder.INSTRUCTION
                ? new Schedule(asked.gemm.withAccumulator(BLACKWELL).withScaleOrder(ScaleOrder.INSTRUCTION))
                : asked;
    }

    @Override
    public final Optional<String> refusal(Architecture architecture, Schedule asked) {
        if (!architectures.contains(architecture.name())) {
            return Optional.of("it is for " + String.join(" and ", architectures) + ", not " + architecture);
        }
        Schedule schedule = lowered(asked);
        Optional<Fragment> fragment = fragment(architecture, schedule);
        if (fragment.isEmpty()) {
            List<Format> inputs = inputs(schedule);
            return Optional.of("its instruction on " + architecture + " does not multiply " + inputs.getFirst() + " by "
                    + inputs.getLast());
        }
        return accumulatorMisfit(architecture, asked)
                .or(() -> scaleMisfit(schedule, fragment.get()))
                .or(() -> shapeMisfit(schedule, fragment.get()));
    }

    private Optional<String> accumulatorMisfit(Architecture architecture, Schedule schedule) {
        Accumulator accumulator = schedule.accumulator;
        List<String> own = new ArrayList<>(architecture.accumulator().stream().toList());
        // Hopper's FP8 sums keep 13 bits, however long they are, so they must be asked for by name.
        if (architecture.isAmd()
                || !Tier.fp8Of(architecture).contains(inputs(schedule).getFirst())) {
            own.add(Accumulator.NATIVE.name());
        }
        boolean integers = inputs(schedule).getFirst() instanceof IntFormat;
        if (!own.contains(accumulator.name()) && !(integers && schedule.kind == Schedule.Kind.INTEGER)) {
            return Optional.of("the instruction does not sum as " + accumulator.name() + " does: ask for "
                    + (integers ? "integer" : String.join(" or ", own)));
        }
        if (accumulator.splits() > 1) {
            return Optional.of("K is split");
        }
        Gemm gemm = schedule.gemm;
        if (schedule.roundsOnce && (gemm.start().isPresent() || gemm.bias().isPresent())) {
            return Optional.of("an int32 result has a start or a bias");
        }
        return integers && schedule.intervals.stream().anyMatch(each -> each.to() - each.from() > LONGEST_INTEGER_SUM)
                ? Optional.of("a sum of more than " + LONGEST_INTEGER_SUM + " products could overflow int32")
                : Optional.empty();
    }

    private Optional<String> scaleMisfit(Schedule schedule, Fragment fragment) {
        Optional<QuantizedTensor> a = schedule.gemm.a().quantized();
        Optional<QuantizedTensor> b = schedule.gemm.b().quantized();
        boolean unscaled = a.isEmpty() && b.isEmpty();
        boolean widensWeights = b.isPresent()
                && !inputs(schedule).getLast().equals(b.get().scheme().format());
        Scaling needed = switch (schedule.order) {
            case INSTRUCTION -> Scaling.INSIDE;
            case DEQUANTIZE -> unscaled ? Scaling.AFTERWARDS : Scaling.WEIGHTS;
            case A_THEN_B, B_THEN_A, PRODUCT -> widensWeights ? Scaling.WEIGHTS : Scaling.AFTERWARDS;
        };
        if (needed != scaling) {
            return Optional.of(
                    scaling == Scaling.INSIDE
                            ? "it needs the native accumulator, and MX or NVFP4 scales on both sides"
                            : "it does not apply these scales in the order " + schedule.order);
        }
        if (scaling == Scaling.WEIGHTS) {
            return a.isPresent() ? Optional.of("A is quantized") : weightMisfit(b.orElseThrow(), fragment);
        }
        if (scaling == Scaling.INSIDE) {
            Scheme scheme = a.orElseThrow().scheme();
            long block = scheme.granularity().blockColumns();
            Format scales = scheme.scaleRule().scaleFormat();
            boolean legal = fragment.scaleBlocks().stream().anyMatch(length -> length == block);
            return legal ? Optional.empty() : Optional.of("it has no " + scales + " scales for groups of " + block);
        }
        return Stream.concat(a.stream(), b.stream())
                        .anyMatch(each -> each.scales().zeroPoints().isPresent())
                ? Optional.of("an operand has zero points")
                : Optional.empty();
    }

    private static Optional<String> weightMisfit(QuantizedTensor weights, Fragment fragment) {
        Format format = weights.scheme().format();
        BlockGrid grid = weights.grid();
        if (!(format instanceof IntFormat) || (format.bits() != 4 && format.bits() != 8)) {
            return Optional.of("the weights are " + format + ", not 4-bit or 8-bit integers");
        }
        if (weights.scales().groupIndex().isPresent()) {
            return Optional.of("the weights have a group index");
        }
        return grid.gridColumns() > 1 && grid.blockColumns() % fragment.k() != 0
                ? Optional.of("groups of " + grid.blockColumns() + " are not a multiple of " + fragment.k())
                : Optional.empty();
    }

    private static Optional<String> shapeMisfit(Schedule schedule, Fragment fragment) {
        if (schedule.intervals.isEmpty()) {
            return Optional.of("K is 0");
        }
        if (Math.max(schedule.gemm.m(), schedule.gemm.n()) > 1 << 30) {
            return Optional.of("M or N exceeds 2^30");
        }
        return schedule.intervals.stream()
                .filter(interval -> interval.from() % fragment.k() != 0)
                .findFirst()
                .map(interval -> "a group or a promotion ends at k = " + interval.from() + ", inside an instruction of "
                        + fragment.k());
    }

    final Program program(Architecture architecture, Schedule schedule) {
        return program(schedule, fragment(architecture, schedule).orElseThrow()).with("CUTS", cuts(schedule));
    }

    /** The simplest of the Cuts in schedule.h that fits. */
    private static String cuts(Schedule schedule) {
        if (schedule.segmentStarts.length > 1) {
            return schedule.promotes ? "ONE_SLICE" : "UNPROMOTED_SLICE";
        }
        return schedule.intervals.size() > 1 ? "ONE_SEGMENT" : "ONE_INTERVAL";
    }

    @Override
    public final void launch(Job job, Schedule asked, Long result) {
        Schedule schedule = lowered(asked);
        launch(job, schedule, program(job.device.architecture(), schedule), result);
    }

    @Override
    public final Optional<KnownAnswer> knownAnswer(Architecture architecture, Schedule asked) {
        Schedule schedule = lowered(asked);
        Program program = program(architecture, schedule);
        return Optional.of(new KnownAnswer(program, job -> {
            SampleProduct sample = new SampleProduct(architecture, asked.gemm, schedule);
            Tensor actual = job.output(Formats.F32, sample.gemm.shape());
            launch(job, lowered(new Schedule(sample.gemm)), program, job.input(actual));
            job.finish();
            return sample.faultIn(actual);
        }));
    }

    /** An operand's codes with rows that are a multiple of so many elements: as they are if possible, else filled up. */
    static Rows rows(Job job, Operand operand, int multiple) {
        Tensor codes = operand.elements();
        long pitch = Packing.rowBytes(codes.format(), Math.ceilDiv(codes.columns(), multiple) * multiple);
        if (codes.columns() % multiple == 0) {
            return new Rows(job.input(codes), pitch);
        }
        long padded = job.scratch(codes.rows() * pitch);
        Struct padding = new Struct().struct(KernelArguments.tensor(job, codes)).longs(padded, pitch);
        job.launch(GemmArguments.OPERANDS, "pad_rows", codes.rows() * pitch, padding);
        return new Rows(padded, pitch);
    }
}
