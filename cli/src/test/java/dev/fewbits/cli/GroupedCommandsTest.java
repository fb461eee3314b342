package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntUnaryOperator;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code --group-ends}, on small integers and powers of two, which every order sums exactly. */
class GroupedCommandsTest {
    private static final int[] ENDS = {5, 5, 24};
    private static final float[] A_SCALES = {2, 8, 0.5f};
    private static final float[] B_SCALES = {0.25f, 1, 4};

    @TempDir
    Path folder;

    private static Tensor integers(String format, long... shape) {
        long size = LongStream.of(shape).reduce(1, (x, y) -> x * y);
        return Tensor.of(new Random(size).ints(size, -4, 5).asDoubleStream().toArray(), shape)
                .cast(Format.parse(format));
    }

    private static int groupOf(int index) {
        return index < ENDS[0] ? 0 : 2;
    }

    private static Tensor forward(Tensor a, Tensor b, IntUnaryOperator scaleOfExpert) {
        float[] c = new float[24 * 8];
        for (int i = 0; i < c.length; i++) {
            int group = groupOf(i / 8);
            for (int k = 0; k < 64; k++) {
                c[i] += (float) (a.get(i / 8 * 64 + k) * b.get((group * 8 + i % 8) * 64 + k))
                        * A_SCALES[group]
                        * B_SCALES[scaleOfExpert.applyAsInt(group)];
            }
        }
        return Tensor.of(c, 24, 8);
    }

    private String save(Tensor a, Tensor b, Tensor right, Tensor wrong) {
        return Run.save(
                        folder.resolve("dump.safetensors"),
                        Map.of(
                                "a",
                                a,
                                "b",
                                b,
                                "right",
                                right,
                                "wrong",
                                wrong,
                                "sa",
                                Tensor.of(A_SCALES),
                                "sb",
                                Tensor.of(B_SCALES, 3, 1, 1),
                                "ends",
                                Tensor.ofCodes(Formats.INT32, ENDS, 3)))
                + "#";
    }

    private static Object[] with(List<Object> options, Object... arguments) {
        return Stream.concat(Stream.of(arguments), options.stream()).toArray();
    }

    private void assertGemmGives(Tensor expected, String file, List<Object> options) throws IOException {
        Path result = folder.resolve("c.safetensors");
        Run.json(0, with(options, "gemm", file + "a", file + "b", "-o", result));
        try (Checkpoint written = Sources.open(result)) {
            assertThat(written.entry("c").shape()).isEqualTo(expected.shape());
            assertThat(written.entry("c").tensor().toFloatArray()).isEqualTo(expected.toFloatArray());
        }
    }

    @ParameterizedTest
    @CsvSource({"e4m3fn, e5m2", "e5m2fnuz, e4m3fnuz"})
    void groupsThatCutTheRows(String aFormat, String bFormat) throws IOException {
        Tensor a = integers(aFormat, 24, 64);
        Tensor b = integers(bFormat, 3, 8, 64);
        Tensor right = forward(a, b, group -> group);
        String file = save(a, b, right, forward(a, b, _ -> 0));
        List<Object> options = List.of(
                "--group-ends",
                file + "ends",
                "--a-scheme",
                aFormat + "/tensor",
                "--a-scale",
                file + "sa",
                "--b-scheme",
                bFormat + "/tensor",
                "--b-scale",
                file + "sb");
        assertGemmGives(right, file, options);
        Run.json(0, with(options, "explain", file + "a", file + "b", file + "right"));
        assertThat(Run.json(1, with(options, "explain", file + "a", file + "b", file + "wrong"))
                        .findValuesAsText("id"))
                .contains("expert-scale");
    }

    @Test
    void groupsThatCutK() throws IOException {
        Tensor a = integers("e5m2", 6, 24);
        Tensor b = integers("e4m3fn", 8, 24);
        float[] c = new float[3 * 48];
        for (int i = 0; i < 48; i++) {
            for (int k = 0; k < 24; k++) {
                c[groupOf(k) * 48 + i] += (float) (a.get(i / 8 * 24 + k) * b.get(i % 8 * 24 + k));
            }
        }
        Tensor right = Tensor.of(c, 3, 6, 8);
        String file = save(a, b, right, right);
        assertGemmGives(right, file, List.of("--group-ends", "5,5,24"));
        Run.json(0, "explain", file + "a", file + "b", file + "right", "--group-ends", "5,5,24");
        assertThat(Run.json(1, "explain", file + "a", file + "b", file + "right", "--group-ends", "8,8,24")
                        .findValuesAsText("id"))
                .contains("group-offsets");
    }

    @Test
    void badEndsAreRefused() {
        Tensor a = integers("bf16", 24, 64);
        String file = save(a, integers("bf16", 3, 8, 64), a, a);
        Map.of("5,24", "2", "9,5,24", "5", "5,5,25", "25", "-1,5,24", "-1")
                .forEach((ends, named) -> Run.of(
                                "gemm",
                                file + "a",
                                file + "b",
                                "--group-ends=" + ends,
                                "-o",
                                folder.resolve("c.safetensors"))
                        .isRefused(named));
        Run.of("vectors", "--shape", "24x8x64", "--scheme", "bf16", "--group-ends", "5,64", "-o", folder.resolve("kit"))
                .isRefused("--group-axis k");
    }

    /** The kernel is {@code gemm}, which sees only each case's tensors. */
    @ParameterizedTest
    @CsvSource({
        "m, '5,5,24', e4m3fn/tensor, e5m2/row",
        "k, '32,32,96', e5m2fnuz/row, e4m3fnuz/row",
        "k, '32,32,96', e4m3fn/group=32, e4m3fn/group=32"
    })
    @Tag("slow")
    void aGroupedKit(String axis, String ends, String aScheme, String bScheme) throws IOException {
        Path kit = folder.resolve("kit");
        Run.json(
                0,
                "vectors",
                "--shape",
                "24x8x96",
                "--a-scheme",
                aScheme,
                "--b-scheme",
                bScheme,
                "--group-ends",
                ends,
                "--group-axis",
                axis,
                "-o",
                kit);
        Path results = Files.createDirectory(folder.resolve("results"));
        List<String> names = new ArrayList<>();
        for (JsonNode each : new ObjectMapper()
                .readTree(kit.resolve("manifest.json").toFile())
                .get("cases")) {
            names.add(each.get("name").asText());
            String file = kit.resolve(names.getLast() + ".safetensors") + "#";
            Run.json(
                    0,
                    "gemm",
                    file + "a",
                    file + "b",
                    "--group-ends",
                    file + "group_ends",
                    "--a-scheme",
                    aScheme,
                    "--a-scale",
                    file + "a_scale",
                    "--b-scheme",
                    bScheme,
                    "--b-scale",
                    file + "b_scale",
                    "-o",
                    results.resolve(names.getLast() + ".safetensors"));
        }
        assertThat(names).contains("uneven-groups");
        assertThat(Run.json(0, "vectors", "--check", kit, results).get("passed").asInt())
                .isEqualTo(names.size());
        Files.move(
                results.resolve("random.safetensors"),
                results.resolve("uneven-groups.safetensors"),
                StandardCopyOption.REPLACE_EXISTING);
        Run.json(1, "vectors", "--check", kit, results, "--case", "uneven-groups");
    }

    @Test
    void tf32NeedsItsRoundingStatedAndIsNamed() throws IOException {
        String file =
                Run.save(folder.resolve("dump.safetensors"), Map.of("a", Run.normal(16, 64), "b", Run.normal(8, 64)))
                        + "#";
        Path result = folder.resolve("c.safetensors");
        Run.of("gemm", file + "a", file + "b", "--accumulate", "hopper", "-o", result)
                .isRefused("--tf32");
        Run.json(0, "gemm", file + "a", file + "b", "--accumulate", "hopper", "--tf32", "toward-zero", "-o", result);
        assertThat(Run.json(0, "explain", file + "a", file + "b", result)
                        .get("arithmetic")
                        .asText())
                .isEqualTo("tf32");
    }
}
