package dev.fewbits.explain;

import dev.fewbits.explain.internal.faults.Catalogue;
import dev.fewbits.explain.internal.faults.Form;
import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.explain.internal.quantizer.QuantizerJudge;
import dev.fewbits.explain.internal.quantizer.QuantizerTrial;
import dev.fewbits.explain.internal.quantizer.QuantizerTrial.Division;
import dev.fewbits.explain.internal.search.Causes;
import dev.fewbits.gemm.Operand;
import dev.fewbits.internal.judge.OperandAsRead;
import dev.fewbits.internal.judge.Words;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;

/** The verdict on a quantization kernel's codes and scales. Every element is replayed. */
final class QuantizerDiagnosis {

    /** An approximate division can move so few ties all one way by chance. */
    private static final int TIES_BY_CHANCE = 3;

    private final QuantizerDump dump;
    private final QuantizerJudge judge;
    private final Causes causes = new Causes();

    QuantizerDiagnosis(QuantizerDump dump) {
        this.dump = dump;
        judge = new QuantizerJudge(dump);
    }

    Diagnosis run() {
        if (dump.output.sameBits(dump.expected)) {
            return correct("the scales and " + codes() + " are as the scheme defines, bit for bit");
        }
        Optional<Division> division = judge.fit(dump.right);
        if (division.isPresent() && division.get() != Division.APPROXIMATE) {
            return correct(division.get());
        }
        List<Form> forms = Catalogue.forms(dump);
        if (division.isPresent()) {
            tryTieRules(forms);
            return causes.isEmpty()
                    ? correct(division.get())
                    : Diagnosis.wrong(
                            Diagnosis.causesOf(causes.list()), errors(Optional.of(Division.STATED)), List.of());
        }
        for (Form form : forms) {
            if (!causes.faults().contains(form.fault())) {
                judge.fit(form.change().apply(dump.right)).ifPresent(how -> add(form, how));
            }
        }
        if (causes.isEmpty()) {
            tryPairs(forms);
        }
        return Diagnosis.wrong(
                Diagnosis.causesOf(causes.list()), errors(Optional.of(Division.APPROXIMATE)), differences());
    }

    private void tryTieRules(List<Form> forms) {
        QuantizerTrial stated = new QuantizerTrial(dump, dump.right, Division.STATED);
        if (LongStream.range(0, dump.size())
                        .filter(stated::rejects)
                        .limit(TIES_BY_CHANCE + 1)
                        .count()
                > TIES_BY_CHANCE) {
            forms.stream()
                    .filter(form -> form.fault().equals(Catalogue.TIE_RULE))
                    .forEach(form -> judge.fit(form.change().apply(dump.right))
                            .filter(how -> how != Division.APPROXIMATE)
                            .ifPresent(how -> add(form, how)));
        }
    }

    private void add(Form form, Division division) {
        causes.add(form.fault(), form.detail(), evidence(division));
    }

    private void tryPairs(List<Form> forms) {
        for (int i = 0; i < forms.size(); i++) {
            Form first = forms.get(i);
            for (Form second : forms.subList(i + 1, forms.size())) {
                if (causes.isNewPair(first.fault(), second.fault())) {
                    judge.fit(second.change().apply(first.change().apply(dump.right)))
                            .ifPresent(how -> {
                                causes.addPaired(first.fault(), first.detail(), evidence(how), second.fault());
                                causes.addPaired(second.fault(), second.detail(), evidence(how), first.fault());
                            });
                }
            }
        }
    }

    private String codes() {
        return Words.share(dump.size(), dump.size(), "code");
    }

    private String evidence(Division division) {
        return "the replay gives the scales, and " + codes() + " " + division.words;
    }

    private Diagnosis correct(Division division) {
        return correct("the scales are right up to f32 rounding, and " + codes() + " are " + division.words);
    }

    private Diagnosis correct(String summary) {
        return Diagnosis.correct(summary, Optional.empty(), Optional.empty(), errors(Optional.empty()), List.of());
    }

    /** The decoded values, and if a division is given, the elements that are wrong under it. */
    private ErrorMap errors(Optional<Division> division) {
        QuantizerTrial trial = new QuantizerTrial(dump, dump.right, division.orElse(Division.STATED));
        OperandAsRead expected = OperandAsRead.of(Operand.of(dump.expected));
        OperandAsRead actual = OperandAsRead.of(Operand.of(dump.output));
        ErrorMap errors = new ErrorMap(dump.input.shape());
        for (int row = 0; row < dump.rows; row++) {
            float[] wanted = expected.values(row);
            float[] got = actual.values(row);
            for (int column = 0; column < dump.columns; column++) {
                errors.add(
                        row, column, wanted[column], got[column], division.isPresent() && trial.rejects(row, column));
            }
        }
        return errors;
    }

    private List<String> differences() {
        return List.of(differing(
                        dump.expected.scales().multipliers(),
                        dump.output.scales().multipliers(),
                        "scale")
                + " and " + differing(dump.expected.codes(), dump.output.codes(), "code")
                + " differ from the scheme's; the figures are of the decoded values");
    }

    private static String differing(Tensor expected, Tensor actual, String noun) {
        long count = LongStream.range(0, expected.size())
                .filter(i -> expected.code(i) != actual.code(i))
                .count();
        return Words.share(count, expected.size(), noun);
    }
}
