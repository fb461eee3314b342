package dev.fewbits.sqnr;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.fewbits.sqnr.Allocation.Option;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class AllocationTest {
    private static final int[] BITS = {8, 3, 4, 4, 16};

    private final List<List<Option>> tensors = new ArrayList<>();
    private long weights;

    private void draw(long seed, int count, int largest) {
        SplittableRandom random = new SplittableRandom(seed);
        tensors.clear();
        weights = 0;
        for (int i = 0; i < count; i++) {
            long size = random.nextInt(1, largest);
            double signal = (double) size * Math.exp(2 * random.nextGaussian());
            weights += size;
            tensors.add(IntStream.of(BITS)
                    .mapToObj(bits -> new Option(
                            bits * size, bits == 16 ? 0 : signal * random.nextDouble(1, 5) / (1 << (2 * bits))))
                    .toList());
        }
    }

    private double leastError(int tensor, long bitsLeft) {
        if (bitsLeft < 0 || tensor == tensors.size()) {
            return bitsLeft < 0 ? Double.POSITIVE_INFINITY : 0;
        }
        return tensors.get(tensor).stream()
                .mapToDouble(option -> option.error() + leastError(tensor + 1, bitsLeft - option.bits()))
                .min()
                .orElseThrow();
    }

    @Property(tries = 300)
    void isWhatTryingEveryCombinationFinds(
            @ForAll long seed,
            @ForAll @IntRange(min = 1, max = 6) int count,
            @ForAll @IntRange(min = 12, max = 70) int quarters) {
        draw(seed, count, 200);
        Allocation found = Allocation.within(quarters / 4.0, tensors, weights);
        assertThat(found.error()).isCloseTo(leastError(0, quarters * weights / 4), withinPercentage(1e-9));
        assertThat(found.lowerBound()).isEqualTo(found.error());
        long bits = IntStream.range(0, count)
                .mapToLong(i -> tensors.get(i).get(found.choices().get(i)).bits())
                .sum();
        assertThat(4 * bits).isLessThanOrEqualTo(quarters * weights);
    }

    @Test
    void aThousandTensorsBeatEverySingleSchemeAndReachTheBound() {
        draw(1, 1000, 1 << 24);
        Allocation found = Allocation.within(4, tensors, weights);
        assertThat(found.bitsPerWeight()).isLessThanOrEqualTo(4);
        assertThat(found.error()).isCloseTo(found.lowerBound(), withinPercentage(0.01));
        for (int choice : new int[] {1, 2, 3}) {
            assertThat(found.error())
                    .isLessThan(tensors.stream()
                            .mapToDouble(options -> options.get(choice).error())
                            .sum());
        }
    }

    @Test
    void anImpossibleBudgetNamesOneThatWorks() {
        List<List<Option>> one = List.of(List.of(new Option(10, Double.NaN), new Option(41, 1), new Option(80, 0)));
        assertThatThrownBy(() -> Allocation.within(4, one, 10)).hasMessageContaining("raise it to 4.1,");
        assertThat(Allocation.within(4.1, one, 10).choices()).containsExactly(1);
        assertThat(Allocation.within(1e300, one, 10).choices()).containsExactly(2);
        assertThatThrownBy(() -> Allocation.within(Double.NaN, one, 10)).hasMessageContaining("such as 4.5");
    }
}
