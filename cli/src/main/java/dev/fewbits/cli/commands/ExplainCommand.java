package dev.fewbits.cli.commands;

import dev.fewbits.backend.Backends;
import dev.fewbits.cli.options.GemmOptions;
import dev.fewbits.cli.options.GemmRequest;
import dev.fewbits.cli.options.OpenTensors;
import dev.fewbits.cli.options.OperandDescription;
import dev.fewbits.cli.options.ReportFile;
import dev.fewbits.cli.pages.ExplainPage;
import dev.fewbits.cli.terminal.ExplainReport;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.explain.Diagnosis;
import dev.fewbits.explain.Explainer;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.layout.TensorLayout;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "explain",
        sortOptions = false,
        customSynopsis = {
            "fewbits explain A B OUTPUT [OPERANDS] [OPTIONS]",
            "       fewbits explain INPUT CODES [--scheme S --scale T] [OPTIONS]"
        },
        description = "Say whether the output of a GEMM or quantization kernel is right, and if not, which known "
                + "fault reproduces it. The status is 0 if it is right, and otherwise 1.")
final class ExplainCommand implements Subcommand {
    private static final Set<String> OF_A_QUANTIZER =
            Set.of("--scheme", "--scale", "--zero-point", "--tensor-scale", "--layout", "--scale-layout");
    private static final Set<String> OF_BOTH = Set.of("--all", "--html", "--json");

    @Parameters(
            arity = "2..3",
            paramLabel = "T",
            description =
                    "A[M, K], B[N, K] and OUTPUT[M, N]; or a quantizer's INPUT and CODES. Each is a file with one "
                            + "tensor, FILE#NAME, or a raw FILE::FORMAT/shape=RxC.")
    private List<String> tensors = new ArrayList<>();

    @Mixin
    GemmOptions product;

    @Option(names = "--accumulate", paramLabel = "ACC", description = "An accumulator to accept beside the usual ones.")
    private @Nullable String accumulator;

    @Option(
            names = "--dtype",
            paramLabel = "F",
            description = "The kernel's output type, bf16 or f16, if OUTPUT was widened to f32 for saving.")
    private @Nullable Format type;

    @Option(names = "--scheme", paramLabel = "S", description = "The scheme that a quantizer is meant to follow.")
    private @Nullable Scheme scheme;

    @Option(names = "--scale", paramLabel = "T", description = "The scales that it gave: a tensor, or one number.")
    private @Nullable String scale;

    @Option(names = "--zero-point", paramLabel = "T", description = "Its zero points, likewise.")
    private @Nullable String zeroPoint;

    @Option(names = "--tensor-scale", paramLabel = "T", description = "Its outer scale, as NVFP4 has.")
    private @Nullable String tensorScale;

    @Option(names = "--layout", paramLabel = "L", description = "The order of CODES.")
    private TensorLayout layout = TensorLayout.ROW_MAJOR;

    @Option(names = "--scale-layout", paramLabel = "L", description = "The order of its scales and zero points.")
    private TensorLayout scaleLayout = TensorLayout.ROW_MAJOR;

    @Option(
            names = "--all",
            description =
                    "Replay every cause and accumulator that is named on every element. The verdict always rests on all.")
    private boolean everyElement;

    @Option(names = "--html", paramLabel = "FILE", description = "Also write one offline page with a heat map.")
    private @Nullable Path page;

    @Option(names = "--force", description = "Let --html replace a file that is no earlier page of explain's.")
    private boolean force;

    @Mixin
    Report report;

    @Override
    public int run() {
        boolean isGemm = tensors.size() == 3;
        requireOptionsOf(isGemm);
        Explainer explainer = everyElement ? Explainer.exhaustive() : Explainer.sampling();
        Diagnosis diagnosis;
        try (OpenTensors files = new OpenTensors(report)) {
            diagnosis = isGemm ? ofGemm(explainer, files) : ofQuantizer(explainer, files);
        }
        if (page != null) {
            pageFile(page).write(out -> ExplainPage.write(tensors.getLast(), diagnosis, out));
        }
        report.print(() -> ExplainReport.json(diagnosis), () -> ExplainReport.print(diagnosis, report));
        return diagnosis.verdict() == Diagnosis.Verdict.CORRECT ? Status.DONE : Status.FOUND;
    }

    private void requireOptionsOf(boolean isGemm) {
        for (OptionSpec option : report.command.commandLine().getParseResult().matchedOptions()) {
            String name = option.longestName();
            if (!OF_BOTH.contains(name) && OF_A_QUANTIZER.contains(name) == isGemm) {
                throw new BadInputException(
                        isGemm
                                ? name + " describes a quantizer, as in 'explain INPUT CODES --scheme S --scale T'. "
                                        + "For a GEMM, write --a-" + name.substring(2) + " or --b-" + name.substring(2)
                                : name + " describes a GEMM, which takes three tensors: explain A B OUTPUT");
            }
        }
    }

    private Diagnosis ofGemm(Explainer explainer, OpenTensors files) {
        GemmRequest gemm = product.open(tensors.get(0), tensors.get(1), files, Backends.java());
        if (accumulator != null) {
            Accumulator stated = Accumulator.parse(accumulator);
            gemm = gemm.map(each -> each.withAccumulator(stated));
        }
        Tensor output = files.entry(tensors.get(2)).tensor();
        if (type != null) {
            if (!type.equals(output.format())
                    && (type.bits() != Short.SIZE || output.format().bits() < Float.SIZE)) {
                throw new BadInputException("--dtype names the 16-bit type of an output that was widened, but this is "
                        + type + " for " + output + ". To read its bits as another format, write FILE::" + type);
            }
            Format stated = type;
            gemm = type.bits() == Short.SIZE ? gemm.map(each -> each.withOutput(stated)) : gemm;
        }
        checkPage(files);
        return gemm.isGrouped() ? explainer.gemm(gemm.groups(), output) : explainer.gemm(gemm.first(), output);
    }

    private Diagnosis ofQuantizer(Explainer explainer, OpenTensors files) {
        Tensor input = files.entry(tensors.get(0)).tensor();
        if (scale == null && !files.entry(tensors.get(1)).isQuantized()) {
            throw new BadInputException(
                    "two tensors are a quantizer's INPUT and CODES, and these codes carry no scales: "
                            + "add --scheme S and --scale T. For a GEMM, name A, B and OUTPUT");
        }
        QuantizedTensor output = new OperandDescription(
                        "", scheme, scale, zeroPoint, tensorScale, null, false, layout, scaleLayout)
                .open(tensors.get(1), files, Backends.java())
                .quantized()
                .orElseThrow();
        checkPage(files);
        return explainer.quantizer(input, output);
    }

    private void checkPage(OpenTensors files) {
        if (page != null) {
            files.checkReport(pageFile(page));
        }
    }

    private ReportFile pageFile(Path path) {
        return new ReportFile(path, ReportFile.Kind.EXPLANATION_PAGE, force);
    }
}
