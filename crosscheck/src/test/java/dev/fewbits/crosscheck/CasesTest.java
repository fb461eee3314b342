package dev.fewbits.crosscheck;

import static dev.fewbits.testkit.NumericAssertions.assertSameBits;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Quantize;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.judge.Hearing;
import dev.fewbits.internal.judge.Inspection;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class CasesTest {
    @Test
    @Tag("slow")
    void theVectorBackendPassesEveryCase() {
        Outcomes outcomes = Crosscheck.run(Backends.vector(), Cases.all(0));

        assertThat(outcomes.failures()).isEmpty();
        assertThat(outcomes.with(Outcome.Status.UNSUPPORTED))
                .allMatch(each -> each.id().contains(":native:"));
        assertThat(outcomes.passed()).isTrue();
    }

    // A case that is refused by accident would pass on any backend that refuses it too.
    @Test
    @Tag("slow")
    void onlyTheCasesNamedSoAreRefused() {
        List<String> misnamed = new ArrayList<>();
        for (Case each : Cases.all(1)) {
            if (each.id().contains(":native:")) {
                continue;
            }
            String refusal = "";
            try {
                Backends.java().run(each.request());
            } catch (BadInputException e) {
                refusal = e.getMessage();
            }
            if (refusal.isEmpty() == each.id().endsWith(":refused")) {
                misnamed.add(each.id() + " " + refusal);
            }
        }
        assertThat(misnamed).isEmpty();
    }

    @Test
    void coversEveryNamedSchemeAndAccumulator() {
        List<String> ids = Cases.all(0).stream().map(Case::id).toList();

        for (String operation : List.of("quantize:", "dequantize:", "measure:")) {
            Scheme.named().forEach(scheme -> assertThat(ids).anyMatch(id -> id.startsWith(operation + scheme + ":")));
        }
        Accumulator.names().forEach(name -> assertThat(ids).anyMatch(id -> id.matches("gemm:.*:" + name + ":.*")));
        assertThat(ids).allMatch(id -> id.matches("[\\w:/=.+-]+"), "safe in a shell");
    }

    @Test
    void everyNativeCaseCanTellRightFromWrong() {
        assertThat(Cases.matching(0, List.of("gemm:*:native:*:uneven"))).allMatch(each -> {
            Gemm gemm = ((Gemm) each.request()).withAccumulator(Accumulator.EXACT);
            return Hearing.of(gemm.parts(), gemm.shape(), gemm.run()).outcome() == Inspection.Outcome.PASSED;
        });
    }

    @Test
    void aCaseReplaysFromItsIdAndSeed() {
        List<String> id = List.of("quantize:mxfp4:f32:21x139");
        LongFunction<Tensor> source =
                seed -> ((Quantize) Cases.matching(seed, id).getFirst().request()).source();

        assertThat(Cases.matching(5, id)).hasSize(1);
        assertSameBits(source.apply(5), source.apply(5));
        assertThat(source.apply(5).sameBits(source.apply(6))).isFalse();
    }

    @Test
    void aPatternThatFitsNothingIsRefused() {
        assertThatThrownBy(() -> Cases.matching(0, List.of("gemm:*", "mxfp4")))
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining("'mxfp4'");
    }
}
