package dev.fewbits.cli.commands;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.OpenTensor;
import dev.fewbits.cli.options.BackendOptions;
import dev.fewbits.cli.options.ReportFile;
import dev.fewbits.cli.options.SelectionOptions;
import dev.fewbits.cli.pages.EvaluationPage;
import dev.fewbits.cli.terminal.EvaluationText;
import dev.fewbits.cli.terminal.ProgressBar;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.models.Evaluator;
import dev.fewbits.models.LanguageModel;
import dev.fewbits.models.Plan;
import dev.fewbits.models.SyntheticLlama;
import dev.fewbits.models.Tokens;
import dev.fewbits.models.Variant;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "evaluate",
        sortOptions = false,
        description = "Run a language model, and measure what quantizing does to its predictions.")
final class EvaluateCommand implements Subcommand {
    private static final List<String> USUAL_SCHEMES = List.of("e4m3fn/row", "nvfp4", "mxfp4");

    @Parameters(
            arity = "0..1",
            paramLabel = "SOURCE",
            description = "A checkpoint folder or hf:OWNER/MODEL. Without it, a synthetic model.")
    private @Nullable String source;

    @Option(
            names = {"--schemes", "--scheme"},
            split = ",",
            paramLabel = "S",
            description = "Schemes for the weights that quantize takes, or none (default: e4m3fn/row,nvfp4,mxfp4).")
    private List<String> schemes = new ArrayList<>();

    @Option(names = "--plan", paramLabel = "F", description = "A plan from analyze --budget. Repeatable.")
    private List<Path> plans = new ArrayList<>();

    @Option(
            names = "--quantized",
            paramLabel = "CHECKPOINT",
            description = "A quantized copy, run with its own activation and cache scales. Repeatable.")
    private List<String> copies = new ArrayList<>();

    @Mixin
    SelectionOptions tensors;

    @Option(
            names = "--activation-scheme",
            paramLabel = "S",
            description = "Also quantize the inputs of the quantized layers.")
    private @Nullable String activationScheme;

    @Option(
            names = "--kv-scheme",
            paramLabel = "S",
            description = "Also quantize keys and values. A row is one head of one token.")
    private @Nullable String cacheScheme;

    @Option(
            names = "--accumulate",
            paramLabel = "ACC",
            description = "How the quantized layers sum, such as cdna3 or hopper/promote=128.")
    private @Nullable String accumulator;

    @Option(names = "--text", paramLabel = "F", description = "A text file to run on, in place of the built-in text.")
    private @Nullable Path text;

    @Option(
            names = "--tokens",
            paramLabel = "T",
            description = "Instead, token ids: int32 or int64 [sequences, length].")
    private @Nullable String ids;

    @Option(
            names = "--context",
            paramLabel = "N",
            description = "The longest sequence (default: 512 for text, and whole rows of --tokens).")
    private @Nullable Integer context;

    @Option(names = "--html", paramLabel = "F", description = "Also write a page with charts.")
    private @Nullable Path html;

    @Option(names = "--force", description = "Let --html replace a file that is no earlier page of evaluate's.")
    private boolean force;

    @Mixin
    BackendOptions backends;

    @Mixin
    Report report;

    @Override
    public int run() {
        if (text != null && ids != null) {
            throw new BadInputException("give either --text or --tokens");
        }
        List<Checkpoint> inputs = new ArrayList<>();
        try (Backend backend = backends.open()) {
            inputs.add(source == null ? SyntheticLlama.create() : report.open(source));
            LanguageModel model = LanguageModel.of(inputs.getFirst(), backend, backends.threads());
            Evaluator evaluator = evaluator(model);
            List<Variant> variants = variants(inputs);
            Tokens tokens = tokens(model, inputs);
            Optional<ReportFile> page =
                    Optional.ofNullable(html).map(file -> new ReportFile(file, ReportFile.Kind.EVALUATION_PAGE, force));
            page.ifPresent(file -> file.check(
                    inputs,
                    Stream.concat(plans.stream(), Stream.ofNullable(text)).toList()));
            EvaluationText results;
            try (ProgressBar progress = report.progress()) {
                results = new EvaluationText(evaluator.run(variants, tokens, progress));
            }
            page.ifPresent(file -> file.write(new EvaluationPage(results)::write));
            report.print(results::json, () -> results.print(report));
        } finally {
            inputs.forEach(Checkpoint::close);
        }
        return Status.DONE;
    }

    private Evaluator evaluator(LanguageModel model) {
        Evaluator evaluator = Evaluator.of(model);
        if (activationScheme != null && !activationScheme.equalsIgnoreCase(Variant.NONE)) {
            evaluator = evaluator.withActivationScheme(Plan.dynamicScheme(activationScheme));
        }
        if (cacheScheme != null && !cacheScheme.equalsIgnoreCase(Variant.NONE)) {
            evaluator = evaluator.withCacheScheme(Plan.dynamicScheme(cacheScheme));
        }
        return accumulator == null ? evaluator : evaluator.withAccumulator(Accumulator.parse(accumulator));
    }

    /** Adds the checkpoints that it opens to the inputs. */
    private List<Variant> variants(List<Checkpoint> inputs) {
        Checkpoint original = inputs.getFirst();
        List<String> names = schemes.stream()
                .map(String::strip)
                .filter(name -> !name.isEmpty())
                .toList();
        if (names.isEmpty() && plans.isEmpty() && copies.isEmpty()) {
            names = activationScheme == null && cacheScheme == null && accumulator == null
                    ? USUAL_SCHEMES
                    : List.of(Variant.NONE);
        }
        List<Variant> variants = new ArrayList<>();
        names.forEach(
                name -> variants.add(Variant.ofScheme(original, tensors.filter().select(original), name)));
        plans.forEach(file -> variants.add(Variant.ofPlan(original, Plan.read(file), tensors.filter())));
        for (String copy : copies) {
            inputs.add(report.open(copy));
            variants.add(Variant.ofCheckpoint(inputs.getLast()));
        }
        return variants;
    }

    private Tokens tokens(LanguageModel model, List<Checkpoint> inputs) {
        if (ids != null) {
            OpenTensor file = report.openTensor(ids);
            inputs.add(file.checkpoint());
            return Tokens.of(file.entry()).cutTo(context == null ? Integer.MAX_VALUE : context);
        }
        String words = text == null ? Tokens.BuiltIn.EVALUATION.text() : Tokens.readText(text);
        int length = context == null ? model.usualContext() : context;
        return source == null ? SyntheticLlama.tokenize(words, length).spread(4) : model.tokenize(words, length);
    }
}
