package dev.fewbits.explain.internal.search;

import dev.fewbits.explain.internal.faults.Catalogue;
import dev.fewbits.explain.internal.faults.CodeFormats;
import dev.fewbits.explain.internal.faults.KnownFault;
import dev.fewbits.explain.internal.faults.Variants.Kind;
import dev.fewbits.explain.internal.faults.Variants.Variant;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.Interruption;
import dev.fewbits.internal.judge.Arithmetic;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.Inspection;
import dev.fewbits.internal.judge.Judge;
import dev.fewbits.internal.judge.Judge.Fit;
import dev.fewbits.internal.judge.NarrowSum;
import dev.fewbits.internal.judge.Patch;
import dev.fewbits.internal.judge.Replay;
import dev.fewbits.internal.judge.Ruling;
import dev.fewbits.internal.judge.Trial;
import dev.fewbits.internal.judge.Windows;
import dev.fewbits.internal.judge.Words;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Tries every form of every fault on one wrong matrix, and then the likely pairs. */
public final class FaultSearch {
    /** Up to so many products, plain loops replay every element in about a second. */
    private static final double CHEAP = 0x1p27;

    /** Up to this K, trying every model on every fault costs little. */
    private static final int SHORT_K = 2048;

    /** How much is asked of a cause. */
    public enum Proof {
        /** Enough of the output must speak for it, and the first cause of a large output must give every element. */
        USUAL,
        /** Every cause must give every element. */
        EXHAUSTIVE,
        /** It was found in another group, and need only fit this one's sample. */
        FITS_TOO
    }

    private final Judge judge;
    private final Dump dump;
    private final Inspection right;
    private final Proof proof;
    private final Screen screen;
    private final List<Variant> variants;
    private final Causes causes = new Causes();
    private final Set<KnownFault> doubtful = new LinkedHashSet<>();
    private final Arithmetic closest;
    private Optional<Arithmetic> fitted = Optional.empty();

    public FaultSearch(Ruling wrong, List<Variant> variants, Proof proof) {
        this.variants = variants;
        this.proof = proof;
        judge = wrong.judge();
        right = wrong.inspection();
        dump = judge.dump;
        screen = new Screen(dump);
        closest = wrong.arithmetic().equals(Arithmetic.plain(dump)) && proof != Proof.FITS_TOO
                ? judge.closest()
                : wrong.arithmetic();
    }

    public List<Culprit> causes() {
        for (Variant variant : variants) {
            if (variant.kind() != Kind.LAST_RESORT) {
                tryAlone(variant);
            }
        }
        if (causes.faults().stream().allMatch(Catalogue.DEAD_TILES::equals)) {
            variants.stream().filter(each -> each.kind() == Kind.LAST_RESORT).forEach(this::tryAlone);
        }
        if (causes.isEmpty() && dump.gemm.dequantizedFormat().equals(Formats.F32)) {
            CodeFormats.HALVES.forEach(this::tryDequantizing);
        }
        if (causes.isEmpty() && doubtful.isEmpty() && right.bad() > 0) {
            tryPairs();
        }
        // A buffer is seldom NaN before the launch, so a fault that predicts NaNs from the bytes is the likelier.
        return causes.list().stream()
                .sorted(Comparator.comparing(
                        cause -> right.hasBadNonFinite() && cause.fault().equals(Catalogue.DEAD_TILES)))
                .toList();
    }

    /** How the kernel adds, as far as that shows. */
    public Arithmetic arithmetic() {
        return fitted.orElse(closest);
    }

    /** The faults that fit, but so loosely or on so little that chance could do as much. */
    public List<KnownFault> doubtful() {
        return doubtful.stream()
                .filter(fault -> !causes.faults().contains(fault))
                .toList();
    }

    private void tryAlone(Variant variant) {
        if (causes.faults().contains(variant.fault())) {
            return;
        }
        fit(List.of(variant), variants.size()).ifPresent(fit -> {
            boolean eitherOperand = variant.onB()
                    .map(other -> other.change().apply(dump.right))
                    .filter(this::isNear)
                    .flatMap(replay -> judge.onSample(replay).findFirst())
                    .isPresent();
            causes.add(variant.fault(), variant.detail() + (eitherOperand ? " (or the same in B)" : ""), evidence(fit));
        });
    }

    /** Emulated kernels do this, and it is no fault once it is stated. */
    private void tryDequantizing(Format half) {
        Arithmetic coarse = Arithmetic.dequantizingTo(half);
        Trial trial = judge.trial(dump.right, judge.sample.patch());
        if (trial.bounded(coarse).admitAll()
                && (proof == Proof.FITS_TOO
                        || Support.of(trial.bounded(coarse), trial.bounded(Arithmetic.plain(dump)))
                                >= Support.needed(variants.size()))) {
            judge.confirm(dump.right, coarse)
                    .ifPresent(fit -> causes.add(
                            Catalogue.DOUBLE_ROUNDING,
                            "scaled elements are rounded to " + half + " before they are multiplied; if that is meant, "
                                    + "state it with --dequantize-to " + half,
                            evidence(fit)));
        }
    }

    private void tryPairs() {
        List<Variant> likely = variants.stream()
                .filter(each -> each.kind() == Kind.LIKELY || each.kind() == Kind.MARKED)
                .toList();
        long pairs = (long) likely.size() * likely.size() / 2;
        for (int i = 0; i < likely.size(); i++) {
            Variant first = likely.get(i);
            List<Variant> tails = Catalogue.droppedTails(dump, first.change().apply(dump.right));
            Stream.concat(likely.stream().skip(i + 1L), tails.stream())
                    .forEach(second -> tryPair(first, second, pairs));
        }
    }

    private void tryPair(Variant first, Variant second, long tried) {
        if (causes.isNewPair(first.fault(), second.fault())
                && screen.halves(
                        replayOf(Stream.of(first, second)), right.worst().getFirst())) {
            fit(List.of(first, second), tried).ifPresent(fit -> {
                causes.addPaired(first.fault(), first.detail(), evidence(fit), second.fault());
                causes.addPaired(second.fault(), second.detail(), evidence(fit), first.fault());
            });
        }
    }

    private Replay replayOf(Stream<Variant> faults) {
        Replay replay = dump.right;
        for (Variant each : faults.toList()) {
            replay = each.change().apply(replay);
        }
        return replay;
    }

    private boolean isNear(Replay replay) {
        return screen.passes(replay, judge.sample.probes()) && screen.changes(replay, judge.sample.probes());
    }

    private Optional<Fit> fit(List<Variant> faults, long tried) {
        Interruption.check();
        Replay replay = replayOf(faults.stream());
        NarrowSum narrow = replay.narrowSum();
        if (!isNear(replay)
                || (narrow != null && !narrow.tellsApart(dump, replay, Windows.right(dump, judge.sample.forLoops())))) {
            return Optional.empty();
        }
        // A slight fault leaves the kernel's own model the closest, or hides under one of the commonest.
        boolean gross = dump.k <= SHORT_K || screen.halves(replay, right.worst().getFirst());
        Predicate<Arithmetic> models = each -> gross || each.equals(closest) || each.isCommon();
        Set<Arithmetic> refuted = new HashSet<>();
        // A refutation adds to the sample, which another arithmetic may yet account for.
        for (Optional<Arithmetic> next = judge.onSample(replay, models).findFirst();
                next.isPresent() && refuted.add(next.get());
                next = judge.onSample(replay, models).findFirst()) {
            Arithmetic arithmetic = next.get();
            if (proof != Proof.FITS_TOO
                    && !faults.stream().allMatch(each -> isSupported(each, faults, arithmetic, tried))) {
                if (faults.size() == 1 && judge.sampled(replay, arithmetic).checked() == dump.size()) {
                    doubtful.add(faults.getFirst().fault());
                }
                return Optional.empty();
            }
            Optional<Fit> fit = needsEveryElement(replay)
                    ? judge.confirm(replay, arithmetic)
                    : Optional.of(judge.sampled(replay, arithmetic));
            if (fit.isPresent()) {
                fitted = fitted.or(() -> Optional.of(arithmetic));
                return fit;
            }
        }
        return Optional.empty();
    }

    // Once one replay gives the whole of a large output, the sample shows which others equal it.
    private boolean needsEveryElement(Replay replay) {
        return proof == Proof.EXHAUSTIVE
                || (proof == Proof.USUAL
                        && (dump.products() <= CHEAP || (causes.isEmpty() && replay.narrowSum() == null)));
    }

    /** Whether enough of the output speaks for this fault, over the others of the list without it. */
    private boolean isSupported(Variant fault, List<Variant> faults, Arithmetic arithmetic, long tried) {
        if (fault.kind() == Kind.MARKED || fault.kind() == Kind.LAST_RESORT) {
            return true;
        }
        Patch patch = judge.sample.patch();
        Trial without = judge.trial(replayOf(faults.stream().filter(other -> !other.equals(fault))), patch);
        Replay replay = replayOf(faults.stream());
        Windows rival = without.windows(arithmetic).orElseGet(() -> without.bounded(arithmetic));
        double support = replay.narrowSum() == null
                ? Support.of(judge.trial(replay, patch).windows(arithmetic).orElseThrow(), rival)
                : Support.against(rival);
        return support >= Support.needed(tried);
    }

    private String evidence(Fit fit) {
        if (fit.checked() == 0) {
            return "no element holds anything else";
        }
        return "the replay gives " + Words.share(fit.checked(), dump.size(), "element") + " " + fit.how()
                + (fit.checked() == dump.size() ? "" : "; the others are unwritten, unknown or outside the sample");
    }
}
