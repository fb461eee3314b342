package dev.fewbits.crosscheck;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Holds a backend against the scalar twin. Every byte of a result must be the twin's, and data that the twin refuses
 * must be refused with the same index. The three floating-point totals of {@link ErrorSums} may differ by the rounding
 * of another order of summation, though not on the Java backends. A product under the {@code native} accumulator must
 * have the bits of the model of the backend's {@link Backend#chip}. Without one it is held to that chip's bound, or judged
 * as {@code explain} judges a kernel's output.
 */
public final class Crosscheck {
    private static final Pattern INDEX = Pattern.compile("\\bindex \\d+\\b");

    private Crosscheck() {}

    public static Outcomes run(Backend backend, List<Case> cases) {
        return new Outcomes(
                backend.name(), cases.stream().map(each -> run(backend, each)).toList());
    }

    /** Runs one case. An exception from the backend is a failure of that case, not of this call. */
    public static Outcome run(Backend backend, Case each) {
        Request<?> request = each.request();
        Optional<String> refusal;
        try {
            refusal = backend.refusal(request);
        } catch (RuntimeException e) {
            return new Outcome(each.id(), Outcome.Status.FAILED, "threw " + e + " when asked about " + request);
        }
        if (refusal.isPresent()) {
            return new Outcome(each.id(), Outcome.Status.UNSUPPORTED, refusal.get());
        }
        return failure(backend, request, each)
                .map(detail -> new Outcome(each.id(), Outcome.Status.FAILED, detail))
                .orElseGet(() -> new Outcome(each.id(), Outcome.Status.PASSED, ""));
    }

    private static Optional<String> failure(Backend backend, Request<?> request, Case each) {
        Object expected = twinsAnswer(withoutNative(request));
        long inputs = RequestInputs.checksum(request);
        GuardedMemory memory = new GuardedMemory();
        Object actual;
        try {
            actual = backend.run(request, memory);
        } catch (CancellationException e) {
            throw e;
        } catch (RuntimeException e) {
            actual = e;
        }
        if (RequestInputs.checksum(request) != inputs) {
            return Optional.of("changed an input");
        }
        Optional<String> overrun = memory.overrun();
        if (overrun.isPresent()) {
            return overrun;
        }
        if (!newTensors(request, actual).allMatch(memory::holds)) {
            return Optional.of("returned memory that is not the allocator's");
        }
        Object result = actual;
        return judge(backend, request, each, expected, result)
                .map(found -> found + Diagnoses.of(withoutNative(request), result));
    }

    private static Optional<String> judge(
            Backend backend, Request<?> request, Case each, Object expected, @Nullable Object actual) {
        if (isNative(request) && expected instanceof Tensor wanted && actual instanceof Tensor got) {
            List<Gemm> parts = request instanceof GroupedGemm grouped ? grouped.parts() : ((Gemm) request).parts();
            return new NativeResults(backend.chip(), each.unit())
                    .faultIn(got, parts, wanted, each.id().endsWith(NativeGemmCases.EXACTLY_SUMMABLE));
        }
        return difference(expected, actual, !List.of("scalar", "vector").contains(backend.name()));
    }

    private static boolean isNative(Request<?> request) {
        return switch (request) {
            case Gemm gemm -> gemm.accumulator().equals(Accumulator.NATIVE);
            case GroupedGemm grouped -> grouped.groups().stream().anyMatch(Crosscheck::isNative);
            default -> false;
        };
    }

    /** The twin has no native accumulator, and sums in f32 in its place. */
    private static Request<?> withoutNative(Request<?> request) {
        UnaryOperator<Gemm> replace = gemm -> isNative(gemm) ? gemm.withAccumulator(Accumulator.F32) : gemm;
        return switch (request) {
            case Gemm gemm -> replace.apply(gemm);
            case GroupedGemm grouped -> grouped.map(replace);
            default -> request;
        };
    }

    /** The result, or the refusal of bad data. */
    private static Object twinsAnswer(Request<?> request) {
        try {
            return Backends.scalar().run(request);
        } catch (BadInputException e) {
            return e;
        }
    }

    private static Stream<Tensor> newTensors(Request<?> request, @Nullable Object result) {
        if (result instanceof QuantizedTensor quantized) {
            boolean sharesScales =
                    request instanceof Quantize quantize && quantize.given().isPresent();
            return sharesScales ? Stream.of(quantized.codes()) : RequestInputs.parts(quantized);
        }
        return result instanceof Tensor tensor ? Stream.of(tensor) : Stream.empty();
    }

    private static Optional<String> difference(Object expected, @Nullable Object actual, boolean sumsInAnyOrder) {
        return switch (actual) {
            case Tensor got when expected instanceof Tensor wanted -> Differences.between("result", wanted, got);
            case QuantizedTensor got
            when expected instanceof QuantizedTensor wanted -> Differences.between(wanted, got);
            case ErrorSums got
            when expected instanceof ErrorSums wanted -> Differences.between(wanted, got, sumsInAnyOrder);
            case BadInputException got
            when expected instanceof BadInputException wanted && index(wanted).equals(index(got)) -> Optional.empty();
            case null, default -> Optional.of("expected " + describe(expected) + ", got " + describe(actual));
        };
    }

    private static String index(BadInputException refusal) {
        Matcher matcher = INDEX.matcher(String.valueOf(refusal.getMessage()));
        return matcher.find() ? matcher.group() : "";
    }

    private static String describe(@Nullable Object answer) {
        return answer instanceof BadInputException refusal
                ? "the refusal \"" + refusal.getMessage() + "\""
                : String.valueOf(answer);
    }
}
