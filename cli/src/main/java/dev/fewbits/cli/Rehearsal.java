package dev.fewbits.cli;

import java.io.PrintWriter;
import java.io.Writer;
import java.util.List;

/** Runs the brief commands once, so that the launcher can keep the classes that they load in the JDK's AOT cache. */
final class Rehearsal {
    private Rehearsal() {}

    static void main() {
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
        Main.main(new String[] {"--version"});
    }
}
