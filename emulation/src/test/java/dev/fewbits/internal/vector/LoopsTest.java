package dev.fewbits.internal.vector;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class LoopsTest {
    interface Sum {
        int run(int count, int[] values);
    }

    private record Multiples(int factor) implements Loops.Plan {
        @Override
        public Value write(Code code, Value count) {
            Value values = code.parameter();
            Value sum = code.of(0).kept();
            code.repeat(count, 1, i -> sum.set(sum.plus(values.at(i).times(factor))));
            return sum;
        }
    }

    private static Sum loop(int factor) {
        return Loops.shared(Sum.class, new Multiples(factor));
    }

    @Test
    void onlyTheLoopsUsedLastAreKept() {
        Sum forgotten = loop(-1);
        Sum inUse = loop(-2);
        for (int factor = 0; factor < Loops.MOST_LOOPS; factor++) {
            assertThat(loop(factor).run(2, new int[] {3, 4, 5})).isEqualTo(7 * factor);
            assertThat(loop(-2)).isSameAs(inUse);
        }
        assertThat(loop(-1)).isNotSameAs(forgotten);
    }
}
