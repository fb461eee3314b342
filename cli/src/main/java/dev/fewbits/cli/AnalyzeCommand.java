package dev.fewbits.cli;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "analyze",
        sortOptions = false,
        description = "Measure what each scheme costs on each tensor of a model.")
final class AnalyzeCommand implements Subcommand {
    private static final String DEFAULT_SCHEMES = "e4m3fn/row,int8/row,mxfp8,mxfp6-e2m3,nvfp4,mxfp4,int4/group=128";

    @Parameters(
            arity = "0..1",
            paramLabel = "SOURCE",
            description = "A file, a checkpoint folder or hf:OWNER/MODEL. Without it, a synthetic model.")
    private @Nullable String source;

    @Option(
            names = {"--schemes", "--scheme"},
            split = ",",
            paramLabel = "S",
            defaultValue = DEFAULT_SCHEMES,
            description = "The schemes (default: ${DEFAULT-VALUE}).")
    private List<String> schemeNames = new ArrayList<>();

    @Mixin
    SelectionOptions tensors;

    @Option(names = "--worst", paramLabel = "N", description = "How many of the worst tensors to list (default: 5).")
    private int worst = 5;

    @Option(names = "--csv", paramLabel = "F", description = "Also write one row per tensor and scheme to this file.")
    private @Nullable Path csv;

    @Mixin
    BackendOptions backends;

    @Mixin
    Report report;

    @Override
    public int run() {
        List<String> names = schemeNames.stream()
                .map(String::strip)
                .filter(name -> !name.isEmpty())
                .toList();
        List<Scheme> schemes = names.stream().map(AnalyzeCommand::dynamicScheme).toList();
        if (schemes.isEmpty()) {
            throw new BadInputException("--schemes names no scheme: 'fewbits schemes' lists some");
        }
        try (Backend backend = backends.open();
                Checkpoint checkpoint = source == null ? SyntheticModel.create() : report.open(source)) {
            if (csv != null) {
                ReportFile.check(csv, checkpoint);
            }
            Analysis analysis;
            try (ProgressBar progress = report.progress()) {
                analysis = Analysis.of(checkpoint, tensors.select(checkpoint), schemes, backend, progress);
            }
            AnalysisOutput output = new AnalysisOutput(analysis, names);
            if (csv != null) {
                ReportFile.write(csv, output::writeCsv);
            }
            report.print(output::json, () -> output.printText(report, worst));
        }
        return Status.DONE;
    }

    /** A scheme that finds its own scales. */
    static Scheme dynamicScheme(String text) {
        Scheme scheme = Scheme.parse(text);
        if (scheme.scaleRule().method() == ScaleRule.Method.GIVEN) {
            throw new BadInputException("the scheme '" + text
                    + "' needs given scales, and this command finds them from the data: drop scale=given");
        }
        return scheme;
    }
}
