package dev.fewbits.internal.judge;

import dev.fewbits.gemm.Gemm;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** A replay on a patch, which gathers its operands once for all the arithmetics that are tried. */
public final class Trial {
    private final Dump dump;
    private final Replay replay;
    private final Patch patch;
    private final double widening;
    private final Map<Arithmetic, Windows> bounds = new HashMap<>();
    private Optional<Gemm> product = Optional.empty();

    Trial(Dump dump, Replay replay, Patch patch, double widening) {
        this.dump = dump;
        this.replay = replay;
        this.patch = patch;
        this.widening = widening;
    }

    public boolean passes(Arithmetic arithmetic) {
        return windows(arithmetic).filter(Windows::admitAll).isPresent();
    }

    /** Empty if the accumulator has no model for the replay's operands. */
    public Optional<Windows> windows(Arithmetic arithmetic) {
        if (arithmetic.accumulator() == null) {
            return Optional.of(bounded(arithmetic));
        }
        product = product.or(() -> Optional.of(Arithmetic.product(dump, replay, patch)));
        return product.flatMap(arithmetic::applyTo).map(request -> {
            Windows model = Windows.exactly(dump, replay, patch, request).scaledInAnyOrder();
            // The reach of the partial sums costs three GEMMs, and most kernels add them in the model's order.
            return model.admitAll() ? model : model.joinedInAnyOrder(bounded(arithmetic), arithmetic.sums(replay));
        });
    }

    /** Whether the real values would do for a model's, with no more room than the model gets. */
    public boolean passesWithout(Arithmetic model) {
        return bounded(model)
                .joinedInAnyOrder(bounded(model), model.sums(replay))
                .admitAll();
    }

    public Windows bounded(Arithmetic arithmetic) {
        return bounds.computeIfAbsent(
                arithmetic.with(null), each -> Windows.bounded(dump, replay, each, patch, widening));
    }
}
