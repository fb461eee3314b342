package dev.fewbits.crosscheck;

import dev.fewbits.formats.BadInputException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** The list of cases that every backend is held to. The seed changes the data, and never the ids. */
public final class Cases {
    private static final CaseList LIST = list();

    private Cases() {}

    public static List<Case> all(long seed) {
        return LIST.cases(seed);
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
        List<Case> all = all(seed);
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
