package dev.fewbits.cli.commands;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.CheckpointExporter;
import dev.fewbits.cli.options.ActivationOptions;
import dev.fewbits.cli.options.BackendOptions;
import dev.fewbits.cli.options.CalibrationOptions;
import dev.fewbits.cli.options.LayoutOptions;
import dev.fewbits.cli.options.ReportFile;
import dev.fewbits.cli.options.SelectionOptions;
import dev.fewbits.cli.pages.ReportPage;
import dev.fewbits.cli.terminal.AnalysisData;
import dev.fewbits.cli.terminal.AnalysisText;
import dev.fewbits.cli.terminal.BudgetText;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.ProgressBar;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.models.analysis.Budget;
import dev.fewbits.models.analysis.Harm;
import dev.fewbits.models.analysis.Study;
import dev.fewbits.models.analysis.SyntheticModel;
import dev.fewbits.quant.Scheme;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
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

    @Parameters(
            arity = "0..1",
            paramLabel = "SOURCE",
            description = "A file, a checkpoint folder or hf:OWNER/MODEL. Without it, a synthetic model.")
    private @Nullable String source;

    @Option(
            names = {"--schemes", "--scheme"},
            split = ",",
            paramLabel = "S",
            description =
                    "The schemes (default: seven common ones, or under --budget integers of 3 to 8 bits for a model that fewbits runs).")
    private @Nullable List<String> schemeNames;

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

    @Mixin
    CalibrationOptions calibration;

    @Option(
            names = "--budget",
            paramLabel = "BITS",
            description =
                    "Choose a scheme for each tensor, for the least harm within this many bits per weight. A language model is run to find it.")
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
        if (plan != null && budgetBits == null) {
            throw new BadInputException("--plan writes what a budget chooses: add one, such as --budget 4.5");
        }
        Function<Scheme, Optional<Scheme>> activationScheme = activations.schemeRule(calibration.isGiven());
        Optional<CheckpointExporter> exporter = layouts.exporter();
        predict |= html != null;
        try (Backend backend = backends.open();
                Checkpoint checkpoint = source == null ? SyntheticModel.create() : report.open(source);
                Checkpoint captured = activations.open(report)) {
            checkFiles(Stream.of(checkpoint, captured).filter(Objects::nonNull).toList());
            Study study = study(checkpoint).activationScheme(activationScheme);
            exporter.ifPresent(study::layout);
            Optional.ofNullable(captured).ifPresent(study::activations);
            Study.Result result;
            try (ProgressBar progress = report.progress()) {
                result = study.run(backend, backends.threads(), progress, warning -> {
                    progress.wipe();
                    report.warn(warning);
                });
            }
            deliver(result.analysis(), result.harm(), result.budget());
        }
        return Status.DONE;
    }

    private Study study(Checkpoint checkpoint) {
        Study study = new Study(checkpoint, tensors.filter().select(checkpoint));
        if (schemeNames != null) {
            study.schemes(schemeNames.stream()
                    .map(String::strip)
                    .filter(name -> !name.isEmpty())
                    .toList());
        }
        if (calibration.isGiven()) {
            study.calibration(model ->
                    calibration.path().isPresent() ? calibration.tokens(model, report) : Study.builtInTokens(model));
        }
        if (budgetBits != null) {
            study.budget(budgetBits);
        }
        if (predict) {
            study.predictSqnr();
        }
        return html == null ? study : study.estimateKl();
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
                    output.check(inputs, calibration.path().stream().toList());
                });
    }

    private void deliver(Analysis analysis, Harm harm, Optional<Budget> budget) {
        AnalysisData data = new AnalysisData(analysis, activations::schemeName, predict);
        AnalysisText text = new AnalysisText(analysis, activations::schemeName);
        file(csv, ReportFile.Kind.RESULTS).ifPresent(file -> file.write(data::writeCsv));
        file(plan, ReportFile.Kind.PLAN).ifPresent(file -> {
            StringWriter json = new StringWriter();
            Json.printIndented(new BudgetText(budget.orElseThrow()).json(), new PrintWriter(json));
            file.write(out -> out.write(json.toString()));
        });
        file(html, ReportFile.Kind.ANALYSIS_PAGE)
                .ifPresent(file -> file.write(new ReportPage(text, harm, budget, worst)::write));
        report.print(
                () -> {
                    Map<String, @Nullable Object> json = data.json();
                    budget.ifPresent(chosen -> json.put("plan", new BudgetText(chosen).json()));
                    return json;
                },
                () -> {
                    text.print(report, worst, predict);
                    budget.map(BudgetText::new).ifPresent(this::print);
                });
    }

    private void print(BudgetText budget) {
        AnalysisText.section(report, budget.describe(), budget.uses());
        report.line(
                plan == null
                        ? "--plan F writes it to a file."
                        : "To apply it: quantize --plan " + plan + layouts.asTyped());
    }
}
