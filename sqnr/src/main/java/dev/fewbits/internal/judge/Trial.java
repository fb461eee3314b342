package dev.fewbits.internal.judge;

import dev.fewbits.gemm.Gemm;
import java.util.Optional;
import java.util.stream.IntStream;

/** A replay on a patch, which gathers its operands once for all the arithmetics that are tried. */
public final class Trial {
    private final Dump dump;
    private final Replay replay;
    private final Patch patch;
    private Optional<Gemm> product = Optional.empty();
    private Optional<Windows> bounds = Optional.empty();

    public Trial(Dump dump, Replay replay, Patch patch) {
        this.dump = dump;
        this.replay = replay;
        this.patch = patch;
    }

    public boolean passes(Arithmetic arithmetic) {
        return windows(arithmetic).filter(Windows::admitAll).isPresent();
    }

    public long rejected(Arithmetic arithmetic) {
        return windows(arithmetic)
                .map(windows -> IntStream.range(0, patch.size())
                        .filter(windows::rejects)
                        .count())
                .orElse((long) patch.size());
    }

    /** Empty if the accumulator has no model for the replay's operands. */
    public Optional<Windows> windows(Arithmetic arithmetic) {
        if (!arithmetic.dequantized().equals(dump.gemm.dequantizedFormat())) {
            return Optional.of(Windows.anyOrder(dump, replay, arithmetic.dequantized(), patch));
        }
        bounds = bounds.or(() -> Optional.of(Windows.anyOrder(dump, replay, arithmetic.dequantized(), patch)));
        if (arithmetic.accumulator() == null) {
            return bounds;
        }
        product = product.or(() -> Optional.of(Arithmetic.product(dump, replay, patch)));
        return product.flatMap(arithmetic::applyTo)
                .map(request -> bounds.orElseThrow()
                        .around(Windows.exactly(dump, replay, patch, request), arithmetic.sums(replay)));
    }
}
