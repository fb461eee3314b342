package dev.fewbits.explain;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** No false alarm: what shipped kernels gave on an H100 and on a CPU. In full it prints figures of docs/evidence.md. */
class ShippedKernelsTest {
    private static final List<ShippedOutput> ALL = Stream.of("h100", "cpu")
            .flatMap(name -> ShippedOutput.in(SeededOperands.FIXTURES.resolve(name + ".safetensors")).stream())
            .toList();

    @Test
    void thoseWithAShortK() {
        assertNoneIsBlamed(ALL.stream().filter(each -> each.k() == 64).toList());
    }

    @Test
    @Tag("exhaustive")
    void all() {
        assertThat(ALL).hasSizeGreaterThan(200);
        assertNoneIsBlamed(ALL).forEach((finding, count) -> System.out.println(finding + ": " + count));
    }

    private static Map<String, Integer> assertNoneIsBlamed(List<ShippedOutput> outputs) {
        assertThat(outputs).isNotEmpty();
        Map<String, Integer> counts = new TreeMap<>();
        SoftAssertions softly = new SoftAssertions();
        for (ShippedOutput output : outputs) {
            Diagnosis diagnosis = output.diagnosis();
            String finding = diagnosis.arithmetic().orElse(diagnosis.verdict().toString());
            counts.merge(output.kernel() + ", " + finding, 1, Integer::sum);
            softly.assertThat(finding).as("%s: %s", output, diagnosis).isIn(whatItMayDo(output));
        }
        softly.assertAll();
        return counts;
    }

    private static List<String> whatItMayDo(ShippedOutput recorded) {
        return switch (recorded.kernel()) {
            // For a single row, cuBLAS leaves the matrix unit alone.
            case "cublas-tf32" -> List.of(recorded.output().rows() == 1 ? "f32" : "tf32");
            case "triton-tf32" -> List.of("tf32");
            case "torchao-int8" -> List.of("round-then-scale");
            case "tinygemm" -> List.of("f32", "dequantize-to-bf16");
            default -> List.of("f32");
        };
    }
}
