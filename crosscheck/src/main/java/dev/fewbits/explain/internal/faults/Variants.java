package dev.fewbits.explain.internal.faults;

import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.OperandAsRead;
import dev.fewbits.internal.judge.Replay;
import dev.fewbits.internal.judge.ScalesAsRead;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** Collects the forms that one fault can take in one dump. */
public final class Variants {
    /** How much is asked of a form, and what it is used for. */
    public enum Kind {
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

    /** One form of a fault. For a change to A, {@code onB} is the same change to B. */
    public record Variant(
            KnownFault fault, Kind kind, String detail, UnaryOperator<Replay> change, Optional<Variant> onB) {}

    public final Dump dump;
    private final KnownFault fault;
    private final Kind kind;
    private final List<Variant> found;

    public Variants(KnownFault fault, Dump dump) {
        this(fault, dump, Kind.LIKELY, new ArrayList<>());
    }

    private Variants(KnownFault fault, Dump dump, Kind kind, List<Variant> found) {
        this.fault = fault;
        this.dump = dump;
        this.kind = kind;
        this.found = found;
    }

    /** A view that adds forms of another kind. */
    public Variants as(Kind other) {
        return new Variants(fault, dump, other, found);
    }

    public Variants rareIf(boolean rare) {
        return rare ? as(Kind.RARE) : this;
    }

    public Variants rare() {
        return as(Kind.RARE);
    }

    public List<Variant> list() {
        return found;
    }

    public OperandAsRead a() {
        return dump.right.a();
    }

    public OperandAsRead b() {
        return dump.right.b();
    }

    public void add(String detail, UnaryOperator<Replay> change) {
        found.add(new Variant(fault, kind, detail, change, Optional.empty()));
    }

    /** Adds a change to A, to B and to both, as far as it applies. Their names replace {@code {}} in the detail. */
    public void onOperands(Predicate<OperandAsRead> applies, String detail, UnaryOperator<OperandAsRead> change) {
        onOneOperand(applies, detail, change);
        if (applies.test(a()) && applies.test(b())) {
            add(
                    detail.replace("{}", "both A and B"),
                    replay -> replay.withSides(change.apply(replay.a()), change.apply(replay.b())));
        }
    }

    public void onOneOperand(Predicate<OperandAsRead> applies, String detail, UnaryOperator<OperandAsRead> change) {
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

    public void onScales(Predicate<ScalesAsRead> applies, String detail, UnaryOperator<ScalesAsRead> change) {
        onOperands(side -> applies.test(side.scaling()), detail, side -> side.withScaling(change));
    }
}
