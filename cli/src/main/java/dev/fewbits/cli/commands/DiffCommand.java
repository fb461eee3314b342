package dev.fewbits.cli.commands;

import dev.fewbits.checkpoints.OpenTensor;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.Scheme;
import dev.fewbits.quant.SchemeDifference;
import dev.fewbits.quant.SchemeDifference.Computation;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "diff",
        description =
                "Show how two schemes differ on a tensor, and why at the first element. The status is 1 if they do.")
final class DiffCommand implements Subcommand {
    @Parameters(index = "0", paramLabel = "T", description = "A file with one float tensor, or FILE#NAME.")
    private String tensor = "";

    @Parameters(index = "1..2", arity = "2", paramLabel = "SCHEME", description = "Two schemes or presets.")
    private List<Scheme> schemes = List.of();

    @Mixin
    Report report;

    @Override
    public int run() {
        try (OpenTensor open = report.openTensor(tensor)) {
            Tensor source = open.entry().tensor();
            SchemeDifference difference = SchemeDifference.between(schemes.get(0), schemes.get(1), source);
            report.print(() -> json(difference), () -> printText(difference, source.shape()));
            return difference.exists() ? Status.FOUND : Status.DONE;
        }
    }

    private static Map<String, ?> json(SchemeDifference difference) {
        return Json.object(
                "elements", difference.elements(),
                "differing_codes", difference.codes(),
                "share_of_codes", difference.shareOfCodes(),
                "differing_scales", difference.scales(),
                "differing_values", difference.values(),
                "first",
                        difference
                                .first()
                                .map(first -> Json.object(
                                        "index",
                                        first.index(),
                                        "value",
                                        first.value(),
                                        "a",
                                        json(first.a()),
                                        "b",
                                        json(first.b()))));
    }

    private static Map<String, ?> json(Computation computation) {
        return Json.object(
                "scheme",
                computation.scheme(),
                "scale",
                (double) computation.scale(),
                "scaled",
                (double) computation.scaled(),
                "code",
                computation.code(),
                "decoded",
                (double) computation.decoded(),
                "steps",
                computation.steps());
    }

    private void printText(SchemeDifference difference, long[] shape) {
        long elements = difference.elements();
        long blocks = Shapes.size(schemes.getFirst().grid(shape).shape());
        report.line("Codes:  "
                + difference
                        .codes()
                        .map(count -> share(count, elements))
                        .orElse("not compared, since the formats differ"));
        report.line("Scales: "
                + difference
                        .scales()
                        .map(count -> share(count, blocks))
                        .orElse("not compared, since the blocks differ"));
        report.line("Values: " + share(difference.values(), elements));
        difference.first().ifPresent(first -> {
            report.line("");
            report.line("The first is " + Numbers.exact(first.value()) + " at "
                    + Shapes.describeIndex(shape, first.index()));
            for (Computation computation : List.of(first.a(), first.b())) {
                report.line("");
                report.line(computation.scheme().toString());
                computation.steps().forEach(step -> report.line("  " + step));
            }
        });
    }

    private static String share(long count, long of) {
        return Numbers.grouped(count) + " of " + Numbers.grouped(of) + " differ"
                + (count == 0 ? "" : " (" + Numbers.percent((double) count / (double) of) + ")");
    }
}
