package dev.fewbits.gemm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

class GroupEndsTest {
    private static final GroupEnds ENDS = GroupEnds.of(1, 1, 4);

    /** 1, 2, 3 and so on. */
    private static Tensor counting(long... shape) {
        float[] values = new float[(int) Arrays.stream(shape).reduce(1, (a, b) -> a * b)];
        for (int i = 0; i < values.length; i++) {
            values[i] = i + 1;
        }
        return Tensor.of(values, shape);
    }

    private static GroupedGemm product(Tensor a, Tensor b, int axis) {
        return GroupedGemm.of(ENDS.cut(Operand.of(a), axis), ENDS.cut(Operand.of(b), axis));
    }

    private static List<String> scales(Tensor perBlock, String scheme, int axis, long... shape) {
        return ENDS.cutScales(perBlock, Scheme.parse(scheme), shape, axis).stream()
                .map(part -> Arrays.toString(part.toFloatArray()))
                .toList();
    }

    @Test
    void groupsCutRowsOrK() {
        GroupedGemm forward = product(counting(4, 1), counting(3, 1, 1), 0);
        assertThat(forward.run().toFloatArray()).containsExactly(1, 6, 9, 12);
        assertThat(forward.withBias(counting(3, 1))
                        .withStart(counting(4, 1))
                        .run()
                        .toFloatArray())
                .containsExactly(3, 11, 15, 19);
        assertThat(product(counting(1, 4), counting(1, 4), 1).run().toFloatArray())
                .containsExactly(1, 0, 29);
    }

    @Test
    void scalesAreSharedStackedOrCut() {
        assertThat(scales(counting(1), "e4m3fn/tensor", 0, 4, 8)).containsExactly("[1.0]", "[1.0]", "[1.0]");
        assertThat(scales(counting(3), "e4m3fn/tensor", 0, 3, 2, 8)).containsExactly("[1.0]", "[2.0]", "[3.0]");
        assertThat(scales(counting(4), "e4m3fn/row", 0, 4, 8)).containsExactly("[1.0]", "[]", "[2.0, 3.0, 4.0]");
        assertThat(scales(counting(6), "e4m3fn/row", 1, 2, 4))
                .containsExactly("[1.0, 2.0]", "[3.0, 4.0]", "[5.0, 6.0]");
        assertThat(scales(counting(1, 3), "e4m3fn/group=2", 1, 1, 4)).containsExactly("[1.0]", "[]", "[2.0, 3.0]");
    }

    @Test
    void whatDoesNotFitIsNamed() {
        assertThatThrownBy(() -> GroupEnds.of(5, 3)).hasMessageContaining("running totals");
        assertThatThrownBy(() -> GroupEnds.of(Tensor.of(new float[] {1.5f}))).hasMessageContaining("no whole number");
        assertThatThrownBy(() -> ENDS.cut(counting(5, 2), 0)).hasMessageContaining("the last group ends at 4");
        assertThatThrownBy(() -> ENDS.cut(counting(2, 2, 2), 0)).hasMessageContaining("3 group ends for the 2");
        assertThatThrownBy(() -> scales(counting(2), "e4m3fn/tensor", 0, 4, 8)).hasMessageContaining("[3, 1, 1]");
    }
}
