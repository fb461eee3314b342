package dev.fewbits.crosscheck;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.ErrorSums;
import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each test plants a fault in a backend that is otherwise right. */
class CrosscheckTest {
    private static final String GEMM = "gemm:e4m3fn/row:e4m3fn/row:f32:32x48x256:uneven";
    private static final String QUANTIZE = "quantize:mxfp4:f32:21x139";
    private static final String COMPARE = "compare:f32:bf16:130x517";

    private record Planted(BiFunction<Request<?>, SegmentAllocator, Object> answer, Optional<String> reason)
            implements Backend {
        @Override
        public String name() {
            return "planted";
        }

        @Override
        public Optional<String> refusal(Request<?> request) {
            return reason;
        }

        @Override
        public <R> R run(Request<R> request, SegmentAllocator memory) {
            return request.resultType().cast(answer.apply(request, memory));
        }
    }

    private static Outcomes check(String pattern, BiFunction<Request<?>, SegmentAllocator, Object> answer) {
        return Crosscheck.run(new Planted(answer, Optional.empty()), Cases.matching(0, List.of(pattern)));
    }

    private static String failure(String pattern, BiFunction<Request<?>, SegmentAllocator, Object> answer) {
        Outcomes outcomes = check(pattern, answer);
        assertThat(outcomes.passed()).isFalse();
        return outcomes.failures().getFirst().detail();
    }

    /** The exact sum stands for a device's own. */
    private static Object rightAnswer(Request<?> request, SegmentAllocator memory) {
        return request instanceof Gemm gemm && gemm.accumulator().equals(Accumulator.NATIVE)
                ? Backends.java().run(gemm.withAccumulator(Accumulator.EXACT), memory)
                : Backends.java().run(request, memory);
    }

    private static <R> String failureAfter(String id, Class<R> type, Consumer<R> damage) {
        return failure(id, (request, memory) -> {
            R result = type.cast(rightAnswer(request, memory));
            damage.accept(result);
            return result;
        });
    }

    private static void flip(MemorySegment data, long offset, int mask) {
        data.set(ValueLayout.JAVA_BYTE, offset, (byte) (data.get(ValueLayout.JAVA_BYTE, offset) ^ mask));
    }

    @Test
    void halfZerosHalfNoise() {
        Random random = new Random(1);
        String detail = failureAfter(GEMM, Tensor.class, result -> {
            for (long i = 0; i < result.size(); i++) {
                result.data().setAtIndex(ValueLayout.JAVA_FLOAT, i, i % 2 == 0 ? 0 : (float) random.nextGaussian());
            }
        });
        assertThat(detail).contains("1536 of 1536 differ, first at index 0 [0, 0]", "got 0.0 (0x0)");
    }

    @Test
    void aNativeSumMayHaveAnotherOrderButNoOtherFault() {
        String real = "gemm:mxfp8:mxfp8:native:32x48x256:uneven";
        assertThat(check("gemm:*:native:19x70x203:*", CrosscheckTest::rightAnswer)
                        .passed())
                .isTrue();
        assertThat(failureAfter(real, Tensor.class, result -> flip(result.data(), 4 * 1535 + 2, 0x40)))
                .contains("1 of 1,536 elements is beyond its bound, at [31, 47]: expected ");
        assertThat(failureAfter(
                        real,
                        Tensor.class,
                        result -> result.data().asSlice(4 * 768).fill((byte) 0)))
                .contains("beyond their bounds, such as [16, 0]");
        assertThat(failureAfter(real, Tensor.class, result -> {
                    for (long i = 0; i < result.size(); i++) {
                        result.data().setAtIndex(ValueLayout.JAVA_FLOAT, i, (float) (result.get(i) * (1 + 0x1p-18)));
                    }
                }))
                .as("a gain that the worst-case bound passes")
                .contains("results are too large");
        assertThat(failureAfter(
                        real.replace("uneven", "exactly-summable"), Tensor.class, result -> flip(result.data(), 0, 1)))
                .contains("1 of 1536 differ");
    }

    @Test
    void aFailureCarriesItsDiagnosis() {
        assertThat(failureAfter(
                        GEMM,
                        Tensor.class,
                        result -> result.data().asSlice(4 * 768).fill((byte) 0)))
                .contains("explained: ", "dead-tiles: 768 elements hold 0", "Cure: ");
    }

    @Test
    void theLastBitOfTheLastElement() {
        assertThat(failureAfter(GEMM, Tensor.class, result -> flip(result.data(), 4 * 1535, 1)))
                .contains("1 of 1536 differ, first at index 1535 [31, 47]: expected ");
    }

    @Test
    void anElementThatIsNeverWritten() {
        String detail = failure(GEMM, (request, memory) -> {
            Tensor right = (Tensor) Backends.java().run(request);
            Tensor result = Tensor.allocate(right.format(), memory, right.shape());
            MemorySegment.copy(right.data(), 4, result.data(), 4, right.data().byteSize() - 4);
            return result;
        });
        assertThat(detail).contains("index 0 [0, 0]", "never written");
    }

    @ParameterizedTest
    @ValueSource(longs = {-1, 6144, 6144 + 4095})
    void aWriteOutsideTheResult(long offset) {
        String detail = failureAfter(
                GEMM,
                Tensor.class,
                result -> flip(
                        MemorySegment.ofAddress(result.data().address() + offset)
                                .reinterpret(1),
                        0,
                        1));
        assertThat(detail).isEqualTo("wrote outside a result of 6144 bytes, at offset " + offset);
    }

    @Test
    void memoryFromElsewhere() {
        assertThat(failure(GEMM, (request, memory) -> Backends.java().run(request)))
                .contains("not the allocator's");
    }

    @Test
    void aChangedInput() {
        String detail = failure(QUANTIZE, (request, memory) -> {
            Object result = Backends.java().run(request, memory);
            ((Quantize) request).source().data().fill((byte) 0);
            return result;
        });
        assertThat(detail).isEqualTo("changed an input");
    }

    @Test
    void oneScaleOneCodeOrThePadding() {
        assertThat(failureAfter(
                        QUANTIZE,
                        QuantizedTensor.class,
                        q -> flip(q.scales().multipliers().data(), 6, 1)))
                .startsWith("scales: 1 of 105 differ, first at index 6 [1, 1]");
        assertThat(failureAfter(
                        QUANTIZE, QuantizedTensor.class, q -> flip(q.codes().data(), 1, 0x10)))
                .startsWith("codes: 1 of 2919 differ, first at index 3 [0, 3]");
        assertThat(failureAfter(
                        QUANTIZE, QuantizedTensor.class, q -> flip(q.codes().data(), 69, 0x10)))
                .contains("padding");
    }

    @Test
    void theWrongTieRuleOrAccumulator() {
        assertThat(failure("cast:f32:e2m1:nearest-even:*", (request, memory) -> {
                    Cast cast = (Cast) request;
                    return Backends.java()
                            .run(
                                    new Cast(cast.source(), cast.format(), Rounding.NEAREST_AWAY, cast.overflow(), 0),
                                    memory);
                }))
                .contains("expected 0.0 (0x0), got 0.5 (0x1)", "tie-rule: ties go away from zero");
        assertThat(failure(
                        "gemm:e4m3fnuz:e4m3fnuz:cdna3:*:finite-codes",
                        (request, memory) ->
                                Backends.java().run(((Gemm) request).withAccumulator(Accumulator.F32), memory)))
                .contains("differ");
    }

    @Test
    void errorSumsMayDifferByRoundingAlone() {
        assertThat(check(COMPARE, sums(Math::nextUp, 0)).passed()).isTrue();
        assertThat(failure(COMPARE, sums(noise -> noise * (1 + 1e-9), 0))).startsWith("noise: expected ");
        assertThat(failure(COMPARE, sums(noise -> Double.NaN, 0))).startsWith("noise: expected ");
        assertThat(failure(COMPARE, sums(noise -> noise, 1))).startsWith("flushed: expected ");
    }

    private static BiFunction<Request<?>, SegmentAllocator, Object> sums(DoubleUnaryOperator noise, int moreFlushed) {
        return (request, memory) -> {
            ErrorSums s = (ErrorSums) Backends.java().run(request);
            return new ErrorSums(
                    s.count(),
                    s.signal(),
                    noise.applyAsDouble(s.noise()),
                    s.error(),
                    s.maxAbsError(),
                    s.maxErrorIndex(),
                    s.mismatches(),
                    s.nonFiniteMismatches(),
                    s.flushed() + moreFlushed,
                    s.clipped());
        };
    }

    @Test
    void badDataMustBeRefusedAtTheRightIndex() {
        String id = "cast:f32:int8:overflow:refused";
        assertThat(failure(
                        id,
                        (request, memory) ->
                                Backends.java().run(Cast.of(((Cast) request).source(), Formats.INT8), memory)))
                .startsWith("expected the refusal");
        assertThat(failure(id, (request, memory) -> {
                    throw new BadInputException("bad value at index 20");
                }))
                .contains("index 2", "index 20");
    }

    @Test
    void anExceptionFailsItsCaseAndTheRestStillRun() {
        Outcomes outcomes = check("compare:f32:bf16:*", (request, memory) -> {
            throw new IllegalStateException("device lost");
        });
        assertThat(outcomes.failures())
                .hasSize(5)
                .allMatch(each -> each.detail().contains("device lost"));
    }

    @Test
    void aRunThatCheckedNothingIsNoPass() {
        Backend refusing = new Planted((request, memory) -> request, Optional.of("no such kernel"));
        Outcomes outcomes = Crosscheck.run(refusing, Cases.matching(0, List.of(GEMM)));

        assertThat(outcomes.all()).containsExactly(new Outcome(GEMM, Outcome.Status.UNSUPPORTED, "no such kernel"));
        assertThat(outcomes.passed()).isFalse();
    }
}
