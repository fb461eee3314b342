package dev.fewbits.checkpoints.internal.families;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One row of {@link Families}: how some model types depart from the usual. */
record Family(Set<String> types, Set<Trait> traits, Optional<String> tiedHead, List<Renaming> renamings) {
    /** What the loader does to a module's name in the file. */
    record Renaming(Pattern from, String to) {}

    /** Takes the types between blanks. */
    static Family of(String types, Trait... traits) {
        return new Family(Set.of(types.split(" ")), Set.of(traits), Optional.empty(), List.of());
    }

    /** Names the output head, where that is not {@code lm_head} and has no bias to show it. */
    Family head(String module) {
        return new Family(types, traits, Optional.of(module), renamings);
    }

    Family renames(String from, String to) {
        Stream<Renaming> added = Stream.of(new Renaming(Pattern.compile(from), to));
        return new Family(
                types,
                traits,
                tiedHead,
                Stream.concat(renamings.stream(), added).toList());
    }
}
