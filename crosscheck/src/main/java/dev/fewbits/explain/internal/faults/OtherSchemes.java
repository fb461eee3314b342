package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.Scheme;
import java.util.Optional;
import java.util.function.Supplier;

/** Forms in which a quantizer follows another scheme than the one it should. */
final class OtherSchemes {
    private OtherSchemes() {}

    static Optional<Scheme> ifPossible(Supplier<Scheme> scheme) {
        try {
            return Optional.of(scheme.get());
        } catch (BadInputException noSuchScheme) {
            return Optional.empty();
        }
    }

    /** Adds the form in which the kernel follows the scheme with another option. */
    static void under(QuantizerDump dump, String option, String detail, Forms forms) {
        ifPossible(() -> dump.scheme().with(option))
                .filter(other -> !other.equals(dump.scheme()))
                .ifPresent(other -> forms.add(
                        detail + ", as under " + other,
                        replay -> replay.withScheme(
                                ifPossible(() -> replay.scheme().with(option)).orElse(other))));
    }
}
