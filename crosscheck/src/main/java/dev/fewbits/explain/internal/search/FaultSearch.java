package dev.fewbits.explain.internal.search;

import dev.fewbits.explain.internal.faults.Catalogue;
import dev.fewbits.explain.internal.faults.CodeFormats;
import dev.fewbits.explain.internal.faults.KnownFault;
import dev.fewbits.explain.internal.faults.Variants.Kind;
import dev.fewbits.explain.internal.faults.Variants.Variant;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.judge.Arithmetic;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.Interruption;
import dev.fewbits.internal.judge.Judge;
import dev.fewbits.internal.judge.Judge.Fit;
import dev.fewbits.internal.judge.NarrowSum;
import dev.fewbits.internal.judge.Patch;
import dev.fewbits.internal.judge.Replay;
import dev.fewbits.internal.judge.Sweep;
import dev.fewbits.internal.judge.Windows;
import dev.fewbits.internal.judge.Words;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Tries every form of every fault on a wrong GEMM output, and then the likely pairs. */
public final class FaultSearch {
    private final Judge judge;
    private final Dump dump;
    private final Sweep right;
    private final Screen screen;
    private final List<Variant> variants;
    private final Causes causes = new Causes();
    private final Set<KnownFault> doubtful = new LinkedHashSet<>();
    private Optional<Arithmetic> fitted = Optional.empty();

    /** @param right the output held against the right replay */
    public FaultSearch(Judge judge, Sweep right, List<Variant> variants) {
        this.judge = judge;
        this.right = right;
        this.variants = variants;
        dump = judge.dump;
        screen = new Screen(dump);
    }

    public List<Finding> causes() {
        for (Variant variant : variants) {
            if (variant.kind() != Kind.LAST_RESORT) {
                tryAlone(variant);
            }
        }
        if (causes.faults().stream().allMatch(fault -> fault.equals(Catalogue.DEAD_TILES))) {
            variants.stream().filter(each -> each.kind() == Kind.LAST_RESORT).forEach(this::tryAlone);
        }
        if (causes.isEmpty() && dump.gemm.dequantizedFormat().equals(Formats.F32)) {
            CodeFormats.HALVES.forEach(this::tryDequantizing);
        }
        if (causes.isEmpty() && doubtful.isEmpty()) {
            tryPairs();
        }
        // A buffer is seldom NaN before the launch, so a fault that predicts NaNs from the bytes is the likelier.
        boolean hasNaNs = right.hasBadNonFinite();
        return causes.list().stream()
                .sorted(Comparator.comparing(cause -> hasNaNs && cause.fault().equals(Catalogue.DEAD_TILES)))
                .toList();
    }

    /** How the kernel adds, if a cause was found. */
    public Optional<Arithmetic> arithmetic() {
        return fitted;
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
                    .flatMap(this::onSample)
                    .isPresent();
            String detail = variant.detail() + (eitherOperand ? " (or the same in B)" : "");
            causes.add(variant.fault(), detail, evidence(fit));
        });
    }

    /** Emulated kernels do this, and it is no fault once it is stated. */
    private void tryDequantizing(Format half) {
        Arithmetic coarse = new Arithmetic(half, null);
        Patch patch = judge.sample.patch();
        Windows with = Windows.anyOrder(dump, dump.right, half, patch);
        if (with.admitAll()
                && Support.of(with, Windows.anyOrder(dump, dump.right, Formats.F32, patch))
                        >= Support.needed(variants.size())) {
            judge.confirm(dump.right, coarse, Optional.empty())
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
        if (causes.isNewPair(first.fault(), second.fault())) {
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

    private Optional<Arithmetic> onSample(Replay replay) {
        return screen.passes(replay, judge.sample.probes())
                ? judge.onSample(replay).findFirst()
                : Optional.empty();
    }

    private Optional<Fit> fit(List<Variant> faults, long tried) {
        Interruption.check();
        Replay replay = replayOf(faults.stream());
        for (Optional<Arithmetic> next = onSample(replay); next.isPresent(); ) {
            Arithmetic arithmetic = next.get();
            boolean supported = faults.stream().allMatch(each -> isSupported(each, faults, arithmetic, tried));
            // Once one replay gives the whole of a large output, the sample shows which others equal it.
            Optional<Fit> fit = causes.isEmpty() || judge.replaysEveryElement()
                    ? judge.confirm(
                            replay, arithmetic, replay.narrowSum() == null ? Optional.empty() : Optional.of(right))
                    : Optional.of(judge.sampled(replay, arithmetic));
            if (fit.isPresent()) {
                if (supported) {
                    fitted = fitted.or(() -> Optional.of(arithmetic));
                } else if (faults.size() == 1 && fit.get().checked() == dump.size()) {
                    doubtful.add(faults.getFirst().fault());
                }
                return fit.filter(_ -> supported);
            }
            // The sample now holds what refuted this arithmetic, which another may yet account for.
            next = onSample(replay).filter(other -> other.accumulator() != null && arithmetic.accumulator() == null);
        }
        return Optional.empty();
    }

    /** Whether enough of the output speaks for this fault, over the others of the list without it. */
    private boolean isSupported(Variant fault, List<Variant> faults, Arithmetic arithmetic, long tried) {
        if (fault.kind() == Kind.MARKED || fault.kind() == Kind.LAST_RESORT) {
            return true;
        }
        Patch patch = judge.sample.patch();
        Replay without = replayOf(faults.stream().filter(other -> !other.equals(fault)));
        Replay replay = replayOf(faults.stream());
        Windows with = judge.windows(replay, arithmetic, patch).orElseThrow();
        Windows rival = judge.windows(without, arithmetic, patch)
                .orElseGet(() -> Windows.anyOrder(dump, without, arithmetic.dequantized(), patch));
        NarrowSum narrow = replay.narrowSum();
        return Support.of(with, rival) >= Support.needed(tried)
                && (narrow == null || narrow.tellsApart(dump, replay, rival));
    }

    private String evidence(Fit fit) {
        if (fit.checked() == 0) {
            return "no element holds anything else";
        }
        return "the replay gives " + Words.share(fit.checked(), dump.size(), "element") + " " + fit.how()
                + (fit.checked() == dump.size() ? "" : "; the others are unwritten, unknown or outside the sample");
    }
}
