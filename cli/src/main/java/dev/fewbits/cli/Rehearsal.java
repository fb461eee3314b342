package dev.fewbits.cli;

import dev.fewbits.checkpoints.CheckpointWriter;
import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Tensor;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Path;
import java.util.List;

/** Runs the usual commands once, so that the launcher can keep the classes that they load in the JDK's AOT cache. */
final class Rehearsal {
    private Rehearsal() {}

    /** Takes an empty folder to work in. */
    static void main(String[] args) {
        String model = Path.of(args[0], "model.safetensors").toString();
        String quantized = Path.of(args[0], "quantized.safetensors").toString();
        float[] values = new float[256 * 256];
        for (int i = 0; i < values.length; i++) {
            values[i] = i % 101 - 50;
        }
        new CheckpointWriter()
                .add("layer.weight", Tensor.of(values, 256, 256).cast(Formats.BF16))
                .write(Path.of(model));
        PrintWriter nowhere = new PrintWriter(Writer.nullWriter());
        for (String command : List.of(
                "cast --format e4m3fn 957 0.3 17 -1e-4",
                "cast --format e2m1 --decode 3 --json",
                "cast 1e9 --format e5m2 --overflow nonfinite",
                "formats",
                "schemes",
                "devices --arch gfx942",
                "--help")) {
            Main.run(nowhere, nowhere, command.split(" ", -1));
        }
        Main.run(
                nowhere, nowhere, "quantize", model, "--scheme", "mxfp4", "--output", quantized, "--backend", "scalar");
        Main.run(nowhere, nowhere, "analyze", model, "--backend", "scalar");
        Main.run(nowhere, nowhere, "inspect", quantized, "--json");
        Main.main(new String[] {"--version"});
    }
}
