package dev.fewbits.hip.internal.kernels;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.stream.IntStream;

/** Casts. */
record CastKernel(Tier tier) implements Kernel<Cast, Tensor> {
    static final Program ELEMENTWISE = Program.of("elementwise.hip");

    @Override
    public String name() {
        return "cast-" + tier;
    }

    @Override
    public Optional<String> refusal(Architecture architecture, Cast cast) {
        Tensor source = cast.source();
        if (tier == Tier.PORTABLE) {
            return Optional.empty();
        }
        if (cast.rounding() != Rounding.NEAREST_EVEN) {
            return Optional.of("the rounding is " + cast.rounding() + ", not nearest-even");
        }
        if (!(cast.format() instanceof FloatFormat)) {
            return Optional.of(cast.format() + " is no float format");
        }
        if (source.columns() * cast.format().bits() % Byte.SIZE != 0) {
            return Optional.of("rows of " + source.columns() + " do not end on a byte");
        }

        return tier.refusal(architecture, source.format(), cast.format(), source.size());
    }

    // The chip's conversion takes tensors of any size, so that a cross-check reaches it.
    @Override
    public long specializedFor(Cast cast) {
        return tier == Tier.CONVERTING ? Long.MAX_VALUE : cast.source().size();
    }

    Program program(Format source, Format target) {
        return tier.program("cast_runs.hip", target)
                .with("SOURCE", KernelArguments.format(source))
                .with("TARGET", KernelArguments.format(target));
    }

    @Override
    public void launch(Job job, Cast cast, Tensor target) {
        Tensor source = cast.source();
        Struct arguments = KernelArguments.casting(job, cast, job.input(target));
        if (tier == Tier.PORTABLE) {
            job.launch(ELEMENTWISE, "cast_any", KernelArguments.octets(source), arguments);
        } else {
            job.launch(program(source.format(), cast.format()), "cast_runs", source.size() / Tier.RUN, arguments);
        }
    }

    @Override
    public Optional<KnownAnswer> knownAnswer(Architecture architecture, Cast cast) {
        return knownAnswer(cast.format());
    }

    /** Every bf16 value, and the floats on either side of it: that is every code, every tie, and both sides of each. */
    Optional<KnownAnswer> knownAnswer(Format target) {
        if (tier != Tier.CONVERTING) {
            return Optional.empty();
        }
        return Optional.of(new KnownAnswer(program(Formats.F32, target), job -> {
            int[] codes = IntStream.range(0, 3 << 16)
                    .map(i -> (i << 16) + (i >> 16) - 1)
                    .toArray();
            Cast cast = Cast.of(Tensor.of(Formats.F32, MemorySegment.ofArray(codes), codes.length), target);
            Tensor actual = job.output(target, codes.length);
            launch(job, cast, actual);
            job.finish();
            return KnownAnswer.difference(Backends.scalar(1).run(cast), actual);
        }));
    }
}
