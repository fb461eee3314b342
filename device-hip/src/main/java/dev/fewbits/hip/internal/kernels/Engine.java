package dev.fewbits.hip.internal.kernels;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.CompareQuantized;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.MeasureAll;
import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.hip.internal.kernels.QuantizeKernel.Targets;
import dev.fewbits.hip.internal.runtime.Device;
import dev.fewbits.hip.internal.runtime.Settings;
import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.SegmentAllocator;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Runs requests on one device. Its owner lets one thread at a time use it. */
public final class Engine {
    /** What a request gave, and the device's time in its kernels. */
    public record Answer(Object result, Duration kernelTime) {}

    public final Residents residents;
    public final Veto veto;

    private final Device device;

    public Engine(Device device, Settings.Kernels kernels) {
        this.device = device;
        residents = new Residents(device.memory());
        veto = new Veto(kernels, () -> new Job(device, residents, Tensor.HEAP));
    }

    public Answer run(Request<?> request, Optional<EarlyUpload> source, SegmentAllocator memory) {
        try (Job job = new Job(device, residents, memory)) {
            source.ifPresent(job::use);
            return new Answer(dispatch(job, request), job.kernelTime());
        } catch (Job.Refused e) {
            throw explain(request, e);
        }
    }

    /** Compiles side by side what {@link #issue} will need for products like these. */
    public void prepare(List<Instruction> instructions, Function<Instruction, Gemm> example) {
        device.prepare(instructions.stream()
                .map(each -> kernelOf(each).program(device.architecture(), new Schedule(example.apply(each))))
                .toList());
    }

    private static MatrixKernel kernelOf(Instruction instruction) {
        return Selection.MATRIX_KERNELS.stream()
                .filter(each -> each.name().equals(instruction.kernel()))
                .findFirst()
                .orElseThrow();
    }

    /** Runs a plain product on an instruction, whatever that makes of it: no model is consulted, and no test is run. */
    public Tensor issue(Instruction instruction, Gemm gemm) {
        try (Job job = new Job(device, residents, Tensor.HEAP)) {
            Tensor result = job.output(Formats.F32, gemm.shape());
            kernelOf(instruction).launch(job, new Schedule(gemm), job.input(result));
            job.finish();
            return result;
        }
    }

    private Object dispatch(Job job, Request<?> request) {
        return switch (request) {
            case Cast cast ->
                fill(
                        job,
                        Selection.CASTS,
                        cast,
                        job.output(cast.format(), cast.source().shape()));
            case Dequantize dequantize ->
                fill(
                        job,
                        Selection.DEQUANTIZERS,
                        dequantize,
                        job.output(dequantize.format(), dequantize.source().shape()));
            case Quantize quantize -> quantize(job, quantize);
            case Measure measure ->
                measure(job, measure.quantization().source(), List.of(measure)).getFirst();
            case MeasureAll all -> new MeasureAll.Result(measure(job, all.source(), all.parts()));
            case Compare compare -> ErrorKernel.compare(job, compare);
            case CompareQuantized compare -> ErrorKernel.compare(job, compare);
            case Gemm gemm -> multiply(job, gemm.parts(), gemm.output(), gemm.shape());
            case GroupedGemm grouped -> multiply(job, grouped.parts(), grouped.output(), grouped.shape());
            default -> throw new IllegalArgumentException("no kernel runs " + request);
        };
    }

    private <W, T> void launch(Job job, List<? extends Kernel<W, T>> kernels, W work, T target) {
        choose(kernels, work).launch(job, work, target);
    }

    private <W, K extends Kernel<W, ?>> K choose(List<K> kernels, W work) {
        return kernels.get(
                Selection.ask(kernels, device.architecture(), work, veto).size() - 1);
    }

    /** The source goes to the device once for all. */
    private List<ErrorSums> measure(Job job, Tensor source, List<Measure> parts) {
        if (source.size() == 0) {
            return Collections.nCopies(parts.size(), ErrorSums.NONE);
        }
        List<Quantize> requests = parts.stream().map(Measure::quantization).toList();
        device.prepare(requests.stream()
                .flatMap(each -> choose(Selection.MEASURES, each).programs(each))
                .toList());
        job.input(source);
        List<ErrorSums> sums = new ArrayList<>();
        requests.forEach(
                each -> job.runPart(() -> choose(Selection.MEASURES, each).launch(job, each, sums::add)));
        return sums;
    }

    private <W> Tensor fill(Job job, List<? extends Kernel<W, Tensor>> kernels, W work, Tensor target) {
        if (target.size() > 0) {
            launch(job, kernels, work, target);
        }
        job.finish();
        return target;
    }

    private QuantizedTensor quantize(Job job, Quantize request) {
        Scheme scheme = request.scheme();
        long[] shape = request.source().shape();
        if (request.source().size() == 0) {
            // There is no element for a kernel to work on, though the rows of a [3, 0] tensor have a scale each.
            return residents.copy(Backends.scalar(1).run(request), job.results);
        }
        Tensor codes = job.output(scheme.format(), shape);
        if (request.given().isPresent()) {
            launch(job, Selection.QUANTIZERS, request, new Targets(job.input(codes), 0, 0));
            job.finish();
            return QuantizedTensor.of(scheme, codes, request.given().get());
        }
        long[] grid = scheme.grid(shape).shape();
        Tensor multipliers = job.output(scheme.scaleRule().scaleFormat(), grid);
        Optional<Tensor> zeroPoints = scheme.zeroPointFormat().map(format -> job.output(format, grid));
        Targets targets = new Targets(
                job.input(codes),
                job.input(multipliers),
                zeroPoints.map(job::input).orElse(0L));
        launch(job, Selection.QUANTIZERS, request, targets);
        job.finish();
        Scales scales = zeroPoints.map(Scales.of(multipliers)::withZeroPoints).orElse(Scales.of(multipliers));
        return QuantizedTensor.of(
                scheme, codes, scheme.scaleRule().isTwoLevel() ? scales.withTensorScale(job.tensorScale()) : scales);
    }

    private Tensor multiply(Job job, List<Gemm> parts, Format output, long[] shape) {
        List<Schedule> schedules = parts.stream().map(Schedule::new).toList();
        Tensor result = job.output(output, shape);
        long next = job.input(result);
        for (Schedule schedule : schedules) {
            long address = next;
            long bytes = Tensor.byteSize(output, schedule.gemm.shape());
            if (bytes > 0) {
                job.runPart(() -> launch(job, Selection.GEMMS, schedule, address));
            }
            next += bytes;
        }
        job.finish();
        return result;
    }

    /** The kernels only say that something was refused. The Java backend finds what, and says it in the same words. */
    private RuntimeException explain(Request<?> request, Job.Refused refused) {
        switch (request) {
            case Cast cast ->
                Backends.java()
                        .run(new Cast(
                                residents.onHost(cast.source()),
                                cast.format(),
                                cast.rounding(),
                                cast.overflow(),
                                cast.seed()));
            case Dequantize dequantize ->
                Backends.java()
                        .run(new Dequantize(residents.copy(dequantize.source(), Tensor.HEAP), dequantize.format()));
            case Quantize quantize -> Backends.java().run(new Measure(onHost(quantize)));
            case Measure(Quantize quantize) -> Backends.java().run(new Measure(onHost(quantize)));
            case MeasureAll all -> Backends.java().run(new MeasureAll(residents.onHost(all.source()), all.schemes()));
            case Gemm gemm -> Backends.java().run(onHost(gemm));
            case GroupedGemm grouped -> Backends.java().run(grouped.map(this::onHost));
            default -> {}
        }
        return new IllegalStateException(
                device + " refused a value that the emulation accepts, in " + request, refused);
    }

    private Quantize onHost(Quantize request) {
        Tensor source = residents.onHost(request.source());
        return request.given()
                .map(given -> Quantize.of(source, request.scheme(), given))
                .orElseGet(() -> Quantize.of(source, request.scheme()));
    }

    private Gemm onHost(Gemm gemm) {
        Gemm moved = gemm.withOperands(onHost(gemm.a()), onHost(gemm.b()));
        moved = gemm.start().map(residents::onHost).map(moved::withStart).orElse(moved);
        return gemm.bias().map(residents::onHost).map(moved::withBias).orElse(moved);
    }

    private Operand onHost(Operand operand) {
        return operand.quantized()
                .map(quantized -> Operand.of(residents.copy(quantized, Tensor.HEAP)))
                .orElseGet(() -> Operand.of(residents.onHost(operand.elements())));
    }
}
