package dev.fewbits.cli;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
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

    @Option(names = "--worst", paramLabel = "N", description = "How many of the worst tensors to show (default: 5).")
    private int worst = 5;

    @Option(names = "--csv", paramLabel = "F", description = "Also write one row per tensor and scheme to this file.")
    private @Nullable Path csv;

    @Option(names = "--html", paramLabel = "F", description = "Also write a page with charts. It implies --predict.")
    private @Nullable Path html;

    @Option(names = "--predict", description = "Also give the SQNR that each tensor's distribution predicts.")
    private boolean predict;

    @Mixin
    ActivationOptions activations;

    @Option(
            names = "--budget",
            paramLabel = "BITS",
            description = "Choose a scheme for each tensor, for the least error within this many bits per weight.")
    private @Nullable Double budgetBits;

    @Option(names = "--plan", paramLabel = "F", description = "Write that choice to this file, for quantize --plan.")
    private @Nullable Path plan;

    @Option(
            names = "--force",
            description = "Let --csv, --html and --plan replace a file that is no earlier report of their kind.")
    private boolean force;

    @Mixin
    LayoutOptions layouts;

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
        if (plan != null && budgetBits == null) {
            throw new BadInputException("--plan writes what a budget chooses: add one, such as --budget 4.5");
        }
        Function<Scheme, Optional<Scheme>> activationScheme = activations.schemeRule();
        Optional<CheckpointExporter> exporter = layouts.exporter();
        predict |= html != null;
        try (Backend backend = backends.open();
                Checkpoint checkpoint = source == null ? SyntheticModel.create() : report.open(source);
                Checkpoint captured = activations.open(report)) {
            checkFiles(Stream.of(checkpoint, captured).filter(Objects::nonNull).toList());
            Selection selection = tensors.select(checkpoint);
            if (budgetBits != null && !selection.measured().isEmpty()) {
                Budget.requireReachable(
                        budgetBits,
                        selection,
                        schemes,
                        Candidates.of(checkpoint, selection.chosen(), schemes, exporter));
            }
            Activations inputs = null;
            if (captured != null && !selection.measured().isEmpty()) {

                inputs = new Activations(
                        captured,
                        LayerNames.pair(captured, checkpoint, selection.measured(), report::warn),
                        activationScheme,
                        backend);
            }
            Analysis analysis;
            try (ProgressBar progress = report.progress()) {
                analysis = new Analyzer(names, schemes, backend, predict, inputs, exporter)
                        .run(checkpoint, selection, progress);
            }
            deliver(
                    analysis,
                    budgetBits == null ? Optional.empty() : Optional.of(new Budget(analysis, budgetBits, exporter)));
        }
        return Status.DONE;
    }

    private Optional<ReportFile> file(@Nullable Path path, ReportFile.Kind kind) {
        return Optional.ofNullable(path).map(file -> new ReportFile(file, kind, force));
    }

    private void checkFiles(List<Checkpoint> inputs) {
        Set<Path> taken = new HashSet<>();
        Stream.of(
                        file(csv, ReportFile.Kind.RESULTS),
                        file(html, ReportFile.Kind.ANALYSIS_PAGE),
                        file(plan, ReportFile.Kind.PLAN))
                .flatMap(Optional::stream)
                .forEach(output -> {
                    if (!taken.add(output.file().toAbsolutePath().normalize())) {
                        throw new BadInputException(
                                output.file() + " is named twice: give --csv, --html and --plan a file each");
                    }
                    output.check(inputs);
                });
    }

    private void deliver(Analysis analysis, Optional<Budget> budget) {
        AnalysisData data = new AnalysisData(analysis, activations::schemeName, predict);
        AnalysisText text = new AnalysisText(analysis, activations::schemeName);
        file(csv, ReportFile.Kind.RESULTS).ifPresent(file -> file.write(data::writeCsv));
        file(plan, ReportFile.Kind.PLAN).ifPresent(file -> {
            StringWriter json = new StringWriter();
            Json.printIndented(budget.orElseThrow().json(), new PrintWriter(json));
            file.write(out -> out.write(json.toString()));
        });
        file(html, ReportFile.Kind.ANALYSIS_PAGE)
                .ifPresent(file -> file.write(new ReportPage(text, budget, worst)::write));
        report.print(
                () -> {
                    Map<String, @Nullable Object> json = data.json();
                    budget.ifPresent(chosen -> json.put("plan", chosen.json()));
                    return json;
                },
                () -> {
                    text.print(report, worst, predict);
                    budget.ifPresent(this::print);
                });
    }

    private void print(Budget budget) {
        AnalysisText.section(report, budget.describe(), budget.uses());
        report.line(plan == null ? "--plan F writes it to a file." : "To apply it: quantize --plan " + plan);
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
