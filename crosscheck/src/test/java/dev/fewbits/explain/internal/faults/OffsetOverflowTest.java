package dev.fewbits.explain.internal.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.explain.internal.search.Culprit;
import dev.fewbits.explain.internal.search.FaultSearch;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.Inspection;
import dev.fewbits.internal.judge.Judge;
import dev.fewbits.internal.judge.Ruling;
import dev.fewbits.tensor.Tensor;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Offsets of 12 bits stand in for those of 32, which would take gigabytes. */
class OffsetOverflowTest {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void offsetsThatAreTooNarrow(boolean wrap) {
        Tensor a = Tensor.ofCodes(Formats.INT8, new Random(1).ints(16 * 104).toArray(), 16, 104);
        int[] stored = new Random(2).ints(40 * 104).toArray();
        int[] read = IntStream.range(0, stored.length)
                .map(i -> i < 2048 ? stored[i] : wrap ? stored[i % 2048] : 0)
                .toArray();
        Tensor output = Gemm.of(a, Tensor.ofCodes(Formats.INT8, read, 40, 104)).run();
        Dump dump = new Dump(Gemm.of(a, Tensor.ofCodes(Formats.INT8, stored, 40, 104)), output, false);
        Variants twelveBits = new Variants(Catalogue.OFFSET_OVERFLOW, dump);
        OffsetOverflow.offsetOverflow(twelveBits, 12);
        Ruling wrong = new Judge(dump).rule(Inspection.Listener.NONE);
        assertThat(new FaultSearch(wrong, twelveBits.list(), FaultSearch.Proof.USUAL).causes())
                .singleElement()
                .extracting(Culprit::detail)
                .isEqualTo("from offset 2,048 on, the elements of B are read "
                        + (wrap ? "from its start again" : "as zero"));
    }
}
