package dev.fewbits.cli.commands;

import dev.fewbits.checkpoints.Destination;
import dev.fewbits.chips.Architecture;
import dev.fewbits.cli.options.GemmOptions;
import dev.fewbits.cli.options.OpenTensors;
import dev.fewbits.cli.options.OutputOptions;
import dev.fewbits.cli.terminal.KitReport;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.explain.Explainer;
import dev.fewbits.explain.TestKit;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.GroupEnds;
import dev.fewbits.quant.Scheme;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;

@Command(
        name = "vectors",
        sortOptions = false,
        customSynopsis = {
            "fewbits vectors --shape MxNxK --a-scheme S --b-scheme S [--arch GFX] -o KIT",
            "       fewbits vectors --shape RxC --scheme S [--arch GFX] -o KIT",
            "       fewbits vectors --check KIT RESULTS [--case NAME]..."
        },
        description = "Write a test kit for a GEMM or quantization kernel, or check the kernel's results against one. "
                + "The status of a check is 0 if every case is right, and otherwise 1.")
final class VectorsCommand implements Subcommand {
    private static final Set<String> OF_A_CHECK = Set.of("--check", "--case", "--all");

    @Option(names = "--shape", paramLabel = "SHAPE", description = "MxNxK of a GEMM, or RxC of a quantizer's input.")
    private String shape = "";

    @Option(names = "--scheme", paramLabel = "S", description = "The quantizer's scheme, or that of both operands.")
    private @Nullable String scheme;

    @Option(names = "--a-scheme", paramLabel = "S", description = "A's scheme, or a format if it has no scales.")
    private @Nullable String aScheme;

    @Option(names = "--b-scheme", paramLabel = "S", description = "Likewise for B.")
    private @Nullable String bScheme;

    @Option(
            names = "--dtype",
            paramLabel = "F",
            description = "Of a GEMM's output or a quantizer's input: f32 (the default), bf16 or f16.")
    private Format type = Formats.F32;

    @Option(
            names = "--group-ends",
            paramLabel = "T",
            description = "Make it a grouped GEMM, whose groups end here: a list such as 5,5,64, or a tensor.")
    private @Nullable String groupEnds;

    @Option(
            names = "--group-axis",
            paramLabel = "m|k",
            description = "What the groups cut: M (the default), or K as in a weight's gradient.")
    private @Nullable String groupAxis;

    @Option(names = "--arch", paramLabel = "GFX", description = "The target, such as gfx942 or sm_90.")
    private @Nullable String architecture;

    @Option(names = "--seed", paramLabel = "N", description = "The seed of the data (default: 0).")
    private long seed;

    @Mixin
    OutputOptions output;

    @Option(
            names = "--check",
            arity = "2",
            paramLabel = "KIT RESULTS",
            hideParamSyntax = true,
            description = "RESULTS is a folder with CASE.bin, .npy or .safetensors for each case, or a safetensors or "
                    + "npz file with a tensor for each.")
    private List<Path> check = new ArrayList<>();

    @Option(names = "--case", paramLabel = "NAME", split = ",", description = "Check only these cases.")
    private List<String> cases = new ArrayList<>();

    @Option(
            names = "--all",
            description =
                    "Replay every cause and accumulator that is named on every element. The verdict always rests on all.")
    private boolean everyElement;

    @Mixin
    Report report;

    @Override
    public int run() {
        for (OptionSpec option : report.command.commandLine().getParseResult().matchedOptions()) {
            String name = option.longestName();
            if (!name.equals("--json") && OF_A_CHECK.contains(name) == check.isEmpty()) {
                throw new BadInputException(
                        check.isEmpty()
                                ? name + " goes with --check KIT RESULTS"
                                : name
                                        + " is for writing a kit, and --check takes everything from its manifest: drop it");
            }
        }
        if (check.size() > 2) {
            throw new BadInputException("--check is given twice: check one kit at a time");
        }
        return check.isEmpty() ? write() : check(TestKit.open(check.getFirst()), check.getLast());
    }

    private int write() {
        if (!shape.matches("\\d{1,10}([xX,×]\\d{1,10}){1,2}")) {
            throw new BadInputException(
                    "give --shape as MxNxK for a GEMM or as RxC for a quantizer, such as 128x256x512"
                            + (shape.isEmpty() ? "" : ", not '" + shape + "'"));
        }
        long[] lengths =
                Arrays.stream(shape.split("\\D")).mapToLong(Long::parseLong).toArray();
        Architecture target = architecture == null ? null : Architecture.of(architecture);
        if (!output.isGiven()) {
            throw new BadInputException("say where the kit goes: add -o FOLDER");
        }
        Destination folder = output.destination();
        if (groupEnds == null ? groupAxis != null : lengths.length != 3) {
            throw new BadInputException("a grouped GEMM takes --shape MxNxK and --group-ends");
        }
        TestKit kit = groupEnds != null
                ? writeGrouped(folder, lengths, groupEnds, target)
                : lengths.length == 3
                        ? TestKit.writeForGemm(
                                folder, lengths, orShared(aScheme, "a"), orShared(bScheme, "b"), type, target, seed)
                        : TestKit.writeForQuantizer(folder, lengths, quantizerScheme(), type, target, seed);
        new KitReport(kit, report).written(folder.path());
        return Status.DONE;
    }

    private TestKit writeGrouped(Destination folder, long[] lengths, String ends, @Nullable Architecture target) {
        if (groupAxis != null && !groupAxis.matches("[mMkK]")) {
            throw new BadInputException("--group-axis is m or k, not '" + groupAxis + "'");
        }
        try (OpenTensors files = new OpenTensors(report)) {
            GroupEnds groups = GemmOptions.groupEnds(ends, files);
            files.requireApartFrom(folder);
            return TestKit.writeForGroupedGemm(
                    folder,
                    lengths,
                    groups,
                    "k".equalsIgnoreCase(groupAxis),
                    orShared(aScheme, "a"),
                    orShared(bScheme, "b"),
                    type,
                    target,
                    seed);
        }
    }

    private String orShared(@Nullable String own, String side) {
        if (own != null) {
            return own;
        }
        if (scheme == null) {
            throw new BadInputException(
                    "give --" + side + "-scheme, or --scheme for both operands, such as e4m3fnuz/row");
        }
        return scheme;
    }

    private Scheme quantizerScheme() {
        if (scheme == null || aScheme != null || bScheme != null) {
            throw new BadInputException(
                    "the shape RxC is a quantizer's, which takes --scheme alone; a GEMM's is MxNxK");
        }
        return Scheme.parse(scheme);
    }

    private int check(TestKit kit, Path results) {
        Explainer explainer = everyElement ? Explainer.exhaustive() : Explainer.sampling();
        return new KitReport(kit, report).checked(kit.check(cases.isEmpty() ? kit.cases() : cases, results, explainer));
    }
}
