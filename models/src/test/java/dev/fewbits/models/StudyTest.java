package dev.fewbits.models;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Backends;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.models.analysis.Analyzer;
import dev.fewbits.models.analysis.Budget;
import dev.fewbits.models.analysis.Harm.Measure;
import dev.fewbits.models.analysis.Study;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

class StudyTest {
    private static final Tokens TOKENS = Decoders.random(2, 16, 1);

    private final List<String> warnings = new ArrayList<>();

    private Study.Result run(UnaryOperator<Study> settings) {
        try (Checkpoint source = Decoders.open("qwen3")) {
            return settings.apply(new Study(source, TensorFilter.USUAL.select(source)))
                    .run(Backends.java(), 1, Progress.NONE, warnings::add);
        }
    }

    @Test
    void theHarmIsInTheBestUnitThatWasAskedFor() {
        List<String> one = List.of("int4/row");
        assertThat(List.of(
                        run(study -> study.schemes(one).estimateKl()),
                        run(study -> study.schemes(one).calibration(_ -> TOKENS)),
                        run(study -> study.schemes(one).calibration(_ -> TOKENS).estimateKl())))
                .extracting(result -> result.harm().measure())
                .containsExactly(Measure.WEIGHTS, Measure.OUTPUTS, Measure.SENSITIVITY);
    }

    @Test
    void aBudgetThatRunsTheModelChoosesAmongIntegers() {
        Study.Result result = run(study -> study.budget(6).calibration(_ -> TOKENS));
        assertThat(result.analysis().names()).isEqualTo(Budget.SCHEMES);
        assertThat(result.harm().measure()).isEqualTo(Measure.SENSITIVITY);
        assertThat(warnings).isEmpty();
    }

    @Test
    void aBudgetThatCannotRunTheModelSaysWhy() {
        Study.Result result = run(study -> study.budget(6));
        assertThat(result.analysis().names()).isEqualTo(Analyzer.USUAL_SCHEMES);
        assertThat(result.budget().orElseThrow().bitsPerWeight()).isLessThanOrEqualTo(6);
        assertThat(warnings).singleElement().asString().contains("weights alone", "tokenizer.json");
    }
}
