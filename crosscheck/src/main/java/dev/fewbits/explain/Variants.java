package dev.fewbits.explain;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** Collects the forms that one fault can take in one dump. */
final class Variants {
    /** How much is asked of a form, and what it is used for. */
    enum Kind {
        /** Tried alone and in pairs. */
        LIKELY,
        /** Tried alone. */
        RARE,
        /** Its parameters were fitted to the output. Tried alone. */
        FITTED,
        /** Read off the output's own markers, which are its evidence. Tried alone and in pairs. */
        MARKED,
        /** Read off the output's NaNs, which other faults account for better if they fit at all. */
        LAST_RESORT
    }

    /** @param onB for a change to A, the same change to B */
    record Variant(Fault fault, Kind kind, String detail, UnaryOperator<Replay> change, Optional<Variant> onB) {}

    final Dump dump;
    private final Fault fault;
    private final Kind kind;
    private final List<Variant> found;

    Variants(Fault fault, Dump dump) {
        this(fault, dump, Kind.LIKELY, new ArrayList<>());
    }

    private Variants(Fault fault, Dump dump, Kind kind, List<Variant> found) {
        this.fault = fault;
        this.dump = dump;
        this.kind = kind;
        this.found = found;
    }

    /** A view that adds forms of another kind. */
    Variants as(Kind other) {
        return new Variants(fault, dump, other, found);
    }

    Variants rareIf(boolean rare) {
        return rare ? as(Kind.RARE) : this;
    }

    Variants rare() {
        return as(Kind.RARE);
    }

    List<Variant> list() {
        return found;
    }

    Side a() {
        return dump.right.a();
    }

    Side b() {
        return dump.right.b();
    }

    void add(String detail, UnaryOperator<Replay> change) {
        found.add(new Variant(fault, kind, detail, change, Optional.empty()));
    }

    /** Adds a change to A, to B and to both, as far as it applies. Their names replace {@code {}} in the detail. */
    void onOperands(Predicate<Side> applies, String detail, UnaryOperator<Side> change) {
        onOneOperand(applies, detail, change);
        if (applies.test(a()) && applies.test(b())) {
            add(
                    detail.replace("{}", "both A and B"),
                    replay -> replay.withSides(change.apply(replay.a()), change.apply(replay.b())));
        }
    }

    void onOneOperand(Predicate<Side> applies, String detail, UnaryOperator<Side> change) {
        Optional<Variant> onB = Optional.of(new Variant(
                        fault,
                        kind,
                        detail.replace("{}", "B"),
                        replay -> replay.withSides(replay.a(), change.apply(replay.b())),
                        Optional.empty()))
                .filter(_ -> applies.test(b()));
        if (applies.test(a())) {
            UnaryOperator<Replay> onA = replay -> replay.withSides(change.apply(replay.a()), replay.b());
            found.add(new Variant(fault, kind, detail.replace("{}", "A"), onA, onB));
        }
        onB.ifPresent(found::add);
    }

    void onScales(Predicate<Scaling> applies, String detail, UnaryOperator<Scaling> change) {
        onOperands(side -> applies.test(side.scaling()), detail, side -> side.withScaling(change));
    }
}
