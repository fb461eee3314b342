package dev.fewbits.cli;

import static dev.fewbits.testkit.NumericAssertions.assertSameBits;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.fewbits.checkpoints.OpenTensor;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.layout.TensorLayout;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GemmLayoutsTest {
    @TempDir
    Path folder;

    private String dump(String name, Tensor tensor, String shape) throws IOException {
        return Files.write(folder.resolve(name), tensor.data().toArray(JAVA_BYTE)) + "::" + tensor.format() + "/shape="
                + shape;
    }

    @ParameterizedTest
    @CsvSource({
        "mxfp4, preshuffled, preshuffled-32x8",
        "mxfp4, nibbles-high-first, swizzled-128x4",
        "mxfp8, preshuffled, preshuffled-32x4",
        "int4/group=32, nibbles-awq, column-major",
        "e4m3fnuz/group=32, column-major, row-major"
    })
    void aDeclaredLayoutGivesTheProductOfTheLogicalOperand(String scheme, String layout, String scaleLayout)
            throws IOException {
        QuantizedTensor w = Scheme.parse(scheme).quantize(Run.normal(48, 96));
        Tensor scales = TensorLayout.parse(scaleLayout).apply(w.scales().multipliers());
        String codeFile = dump("w.bin", TensorLayout.parse(layout).apply(w.codes()), "48x96");
        String scaleFile = dump("s.bin", scales, scales.rows() + "x" + scales.columns());
        Path c = folder.resolve("c.safetensors");
        Run.json(
                Status.DONE,
                "gemm",
                codeFile,
                codeFile,
                "-o",
                c,
                "--a-scheme",
                scheme,
                "--a-scale",
                scaleFile,
                "--a-layout",
                layout,
                "--a-scale-layout",
                scaleLayout,
                "--b-scheme",
                scheme,
                "--b-scale",
                scaleFile,
                "--b-layout",
                layout,
                "--b-scale-layout",
                scaleLayout);
        try (OpenTensor result = Sources.openTensor(c.toString())) {
            assertSameBits(Gemm.of(w, w).run(), result.entry().tensor());
        }
    }

    @Test
    void aLayoutThatCannotApplyIsRefused() {
        Path a = Run.save(folder.resolve("a.safetensors"), Map.of("a", Run.normal(5, 32)));
        Path c = folder.resolve("c.safetensors");
        Run.of("gemm", a, a, "-o", c, "--b-layout", "preshuffled").isRefused("operand B", "whole tiles of 16x4");
        Run.of("gemm", a, a, "-o", c, "--a-scale-layout", "column-major").isRefused("goes with --a-scale");
        Run.of("gemm", a, a, "-o", c, "--a-layout", "swizzled").isRefused("swizzled-128x4");
    }
}
