package dev.fewbits.hip.internal.kernels;

import dev.fewbits.backend.ErrorSums;
import dev.fewbits.backend.Quantize;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.Format;
import dev.fewbits.hip.internal.kernels.QuantizeKernel.Targets;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Sums the errors of a quantization, which it does not keep. Its target takes the sums. */
record MeasureKernel(Tier tier) implements Kernel<Quantize, Consumer<ErrorSums>> {
    @Override
    public String name() {
        return tier == Tier.PORTABLE ? ErrorKernel.NAME : "errors-" + tier;
    }

    @Override
    public Optional<String> refusal(Architecture architecture, Quantize request) {
        return tier != Tier.PORTABLE && request.given().isPresent()
                ? Optional.of("the scales are given")
                : new QuantizeKernel(tier).refusal(architecture, request);
    }

    @Override
    public long specializedFor(Quantize request) {
        return request.source().size();
    }

    static Program program(Scheme scheme, Format source, long[] shape) {
        return Tier.RUNS
                .program("measure_runs.hip", scheme, source, shape)
                .with("HELD_RUNS", heldRuns(scheme, source, shape));
    }

    private static int heldRuns(Scheme scheme, Format source, long[] shape) {
        return Tier.runsPerBlock(scheme, shape) > 0 ? QuantizeKernel.heldRuns(scheme, source, shape) : 1;
    }

    /** The programs that are compiled for just this request. */
    Stream<Program> programs(Quantize request) {
        Scheme scheme = request.scheme();
        Tensor source = request.source();
        if (tier == Tier.PORTABLE) {
            return Stream.empty();
        }
        Program own = program(scheme, source.format(), source.shape());
        return Tier.runsPerBlock(scheme, source.shape()) > 0
                ? Stream.of(own)
                : Stream.of(own, new QuantizeKernel(tier).program(scheme, source.format(), source.shape()));
    }

    @Override
    public void launch(Job job, Quantize request, Consumer<ErrorSums> target) {
        Scheme scheme = request.scheme();
        Tensor source = request.source();
        long scaleBytes = Shapes.size(scheme.grid(source.shape()).shape()) * Float.BYTES;
        if (tier == Tier.PORTABLE) {
            Targets targets = new Targets(0, job.scratch(scaleBytes), job.scratch(scaleBytes));
            target.accept(ErrorKernel.roundTrip(job, source, QuantizeKernel.findScales(job, request, targets)));
            return;
        }
        Program program = program(scheme, source.format(), source.shape());
        boolean findsScales = Tier.runsPerBlock(scheme, source.shape()) > 0;
        Targets targets = new Targets(0, findsScales ? 0 : job.scratch(scaleBytes), 0);
        Struct scaling = QuantizeKernel.scaling(job, request, targets, 0);
        if (findsScales) {
            QuantizeKernel.findAmaxIfNeeded(job, request, program, scaling);
        } else {
            new QuantizeKernel(tier).launch(job, request, targets);
        }
        long shares = source.size() / Tier.RUN / heldRuns(scheme, source.format(), source.shape());
        target.accept(ErrorKernel.sum(
                job,
                program,
                "measure_runs",
                source.size(),
                shares,
                tallies -> new Struct().struct(scaling).longs(tallies)));
    }
}
