package dev.fewbits.cli;

import dev.fewbits.backend.Backends;
import dev.fewbits.explain.Diagnosis;
import dev.fewbits.explain.Explainer;
import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "explain",
        sortOptions = false,
        description = "Say whether a kernel's output is right, and if not, which known fault reproduces it.")
final class ExplainCommand implements Subcommand {
    @Parameters(index = "0", paramLabel = "A", description = "[M, K].")
    private String a = "";

    @Parameters(index = "1", paramLabel = "B", description = "[N, K].")
    private String b = "";

    @Parameters(index = "2", paramLabel = "OUTPUT", description = "[M, N].")
    private String output = "";

    @Mixin
    GemmOptions product;

    @Option(names = "--accumulate", paramLabel = "ACC", description = "An accumulator to accept beside the usual ones.")
    private @Nullable String accumulator;

    @Option(names = "--dtype", paramLabel = "F", description = "The kernel's output type, if OUTPUT was widened.")
    private @Nullable Format type;

    @Option(names = "--all", description = "Replay on every element, not on a sample of a large output.")
    private boolean everyElement;

    @Mixin
    Report report;

    @Override
    public int run() {
        try (OpenTensors files = new OpenTensors(report)) {
            Gemm gemm = product.open(a, b, files, Backends.java());
            gemm = accumulator == null ? gemm : gemm.withAccumulator(Accumulator.parse(accumulator));
            gemm = type == null ? gemm : gemm.withOutput(type);
            Explainer explainer = everyElement ? Explainer.exhaustive() : Explainer.sampling();
            Diagnosis diagnosis = explainer.gemm(gemm, files.entry(output).tensor());
            report.print(() -> ExplainReport.json(diagnosis), () -> ExplainReport.print(diagnosis, report));
            return diagnosis.verdict() == Diagnosis.Verdict.CORRECT ? Status.DONE : Status.FOUND;
        }
    }
}
