package dev.fewbits.crosscheck;

import dev.fewbits.chips.MatrixModel;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.internal.samples.OperandKind;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** The list of cases that every backend is held to. The seed changes the data, and never the ids. */
public final class Cases {
    private static final CaseList LIST = list();

    private static final List<Format> USUAL_INPUTS =
            List.of(Formats.E4M3FN, Formats.E5M2, Formats.E4M3FNUZ, Formats.E5M2FNUZ, Formats.F16, Formats.BF16);

    private Cases() {}

    public static List<Case> all(long seed) {
        return LIST.cases(seed);
    }

    /**
     * The products that a matrix model takes: each under the model, and again under {@code native}, where a device's matrix
     * unit is then held to the model's bits.
     *
     * @throws BadInputException if the accumulator is no chip's name or definition
     */
    public static List<Case> under(long seed, Accumulator model) {
        if (!model.isChip() || !model.toString().equals(model.name())) {
            throw new BadInputException("'" + model + "' is no matrix model: use a chip's name, or what probe printed");
        }
        CaseList list = new CaseList();
        for (MatrixModel each : MatrixModel.named(model.name())) {
            // An instruction that takes scales is not the one that a device uses without them.
            if (each.scaleBlocks().isEmpty() && model.name().contains("/scales=")) {
                continue;
            }
            List<Format> inputs = each.inputs().isEmpty() ? USUAL_INPUTS : each.inputs();
            List<String> scalings = each.scaleBlocks().isEmpty()
                    ? List.of("", "/row", "/group=128")
                    : List.of("/group=" + each.scaleBlocks().getFirst() + "/scale=floor");
            for (Format a : inputs) {
                for (Format b : each.inputs().isEmpty() ? List.of(a) : inputs) {
                    for (String scaling : a.bits() > Byte.SIZE ? List.of("") : scalings) {
                        new GemmCases(list, a + scaling, b + scaling, model.name()).addPlain();
                        NativeGemmCases.addMode(list, OperandKind.parse(a + scaling), OperandKind.parse(b + scaling));
                    }
                }
            }
        }
        return list.cases(seed).stream().map(each -> each.withUnit(model)).toList();
    }

    private static CaseList list() {
        CaseList list = new CaseList();
        CastCases.addTo(list);
        SchemeCases.addTo(list);
        ErrorCases.addTo(list);
        GemmCases.addTo(list);
        NativeGemmCases.addTo(list);
        return list;
    }

    /**
     * The cases whose whole id fits one of the patterns, in which {@code *} stands for any text.
     *
     * @throws BadInputException if a pattern fits no case
     */
    public static List<Case> matching(long seed, List<String> patterns) {
        return matching(all(seed), patterns);
    }

    /** As {@link #matching(long, List)}, among other cases. */
    public static List<Case> matching(List<Case> all, List<String> patterns) {
        Set<Case> chosen = new HashSet<>();
        for (String pattern : patterns) {
            Predicate<String> fits = glob(pattern);
            List<Case> found = all.stream().filter(each -> fits.test(each.id())).toList();
            if (found.isEmpty()) {
                throw new BadInputException("no case has an id like '" + pattern
                        + "': a pattern covers the whole id, as 'gemm:*' and '*mxfp4*' do");
            }
            chosen.addAll(found);
        }
        return all.stream().filter(chosen::contains).toList();
    }

    private static Predicate<String> glob(String pattern) {
        String expression = Pattern.quote(pattern.strip()).replace("*", "\\E.*\\Q");
        return Pattern.compile(expression, Pattern.CASE_INSENSITIVE).asMatchPredicate();
    }
}
