package dev.fewbits.explain;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.chips.Architecture;
import dev.fewbits.explain.internal.kits.KitFiles;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A kit for a chip passes what a right kernel gives on that chip, and no more. */
@Tag("slow")
class ChipKitsTest {
    private static final String LIKE_GFX950 =
            "matrix/inputs=e4m3fn/scales=32/sum=grouped/step=128/group=32/bits=30/group-bits=13";

    @TempDir
    Path folder;

    private static Operand operand(Entry entry) {
        return entry.isQuantized() ? Operand.of(entry.quantized()) : Operand.of(entry.tensor());
    }

    /** Runs every case under an accumulator, with results that are so many times too large. */
    private List<Diagnosis> run(String chip, String kind, String accumulator, float gain, long... shape)
            throws IOException {
        Path place = folder.resolve("kit");
        Path results = Files.createDirectory(folder.resolve("results"));
        TestKit kit = TestKit.writeForGemm(
                new Destination(place, false), shape, kind, kind, Formats.F32, Architecture.of(chip), 1);
        List<Diagnosis> found = new ArrayList<>();
        for (String name : kit.cases()) {
            try (Checkpoint inputs = Sources.open(KitFiles.safetensors(place, name))) {
                float[] values = Gemm.of(operand(inputs.entry("a")), operand(inputs.entry("b")))
                        .withAccumulator(Accumulator.parse(accumulator))
                        .run()
                        .toFloatArray();
                IntStream.range(0, values.length).forEach(i -> values[i] *= gain);
                Files.write(
                        results.resolve(name + ".bin"),
                        MemorySegment.ofArray(values).toArray(ValueLayout.JAVA_BYTE));
            }
            found.add(kit.check(name, results, Explainer.sampling()));
        }
        return found;
    }

    @ParameterizedTest
    @CsvSource({
        "gfx1100, f16, rdna3",
        "gfx1100, bf16, rdna3",
        "gfx1201, e4m3fn/row, rdna4",
        "gfx90a, f16, cdna2",
        "gfx950, mxfp8, " + LIKE_GFX950
    })
    void theChipsOwnSumsPass(String chip, String kind, String accumulator) throws IOException {
        assertThat(run(chip, kind, accumulator, 1, 32, 48, 256))
                .isNotEmpty()
                .allSatisfy(each -> assertThat(each.verdict()).as("%s", each).isEqualTo(Diagnosis.Verdict.CORRECT));
    }

    @ParameterizedTest
    @CsvSource({
        "bf16, hopper, 4, 8, 28672",
        "e4m3fn/row, hopper/promote=128, 4, 8, 28672",
        "bf16, hopper, 1, 1, 64",
        "int8, integer, 1, 1, 1"
    })
    void noCaseIsUndecidedWhereKIsLongOrTheOutputTiny(String kind, String accumulator, long m, long n, long k)
            throws IOException {
        assertThat(run("sm_90", kind, accumulator, 1, m, n, k))
                .isNotEmpty()
                .allSatisfy(each -> assertThat(each.verdict()).as("%s", each).isEqualTo(Diagnosis.Verdict.CORRECT));
    }

    @Test
    void theBoundOfACoarseChipHidesNoErrorOfOnePercent() throws IOException {
        assertThat(run("gfx950", "mxfp8", LIKE_GFX950, 1.01f, 32, 48, 256))
                .filteredOn(each -> each.verdict() != Diagnosis.Verdict.CORRECT)
                .hasSizeGreaterThan(4);
    }
}
