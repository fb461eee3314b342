package dev.fewbits.cli.commands;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.ProgressBar;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.hip.HipBackend;
import dev.fewbits.hip.Probe;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "probe",
        sortOptions = false,
        description =
                "Learn how a GPU's matrix instructions add, and print each as an accumulator for gemm, explain and "
                        + "crosscheck. The status is 1 if no model fits an instruction.")
final class ProbeCommand implements Subcommand {
    @Option(
            names = "--backend",
            paramLabel = "B",
            description = "hip, the default and the only one with a matrix unit.")
    private String backend = "hip";

    @Option(
            names = "--cases",
            paramLabel = "N",
            description = "The fresh cases on which each model is checked (default: ${DEFAULT-VALUE}).")
    private int cases = Probe.USUAL_CASES;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FILE",
            description = "A new file for the raw recordings, as gzipped text (default: one in the temporary folder).")
    private @Nullable Path output;

    @Mixin
    Report report;

    @Override
    public int run() {
        if (cases < 1) {
            throw new BadInputException("--cases takes a number from 1 up, not " + cases);
        }
        if (output != null && Files.exists(output)) {
            throw new BadInputException(output + " exists: name a new file");
        }
        try (Backend opened = Backends.named(backend)) {
            if (!(opened instanceof HipBackend gpu)) {
                throw new UnavailableException("the " + backend + " backend has no matrix unit to probe: use hip");
            }
            if (Probe.all(gpu).isEmpty()) {
                throw new UnavailableException("fewbits has no matrix kernel for " + gpu + ", so it cannot probe it");
            }
            return probe(gpu);
        } catch (IOException e) {
            throw new UncheckedIOException("cannot write the recordings: " + e, e);
        }
    }

    private int probe(HipBackend gpu) throws IOException {
        Path file = output != null
                ? Files.createFile(output)
                : Files.createTempFile("fewbits-probe-" + gpu.architecture() + "-", ".txt.gz");
        int count = Probe.all(gpu).size();
        Map<Probe, Probe.Finding> findings;
        try (ProgressBar progress = report.progress()) {
            findings = Probe.runAll(gpu, cases, file, (probe, number) -> progress.at(probe.toString(), number, count));
        }
        report.print(
                () -> Json.object(
                        "device",
                        gpu,
                        "arch",
                        gpu.architecture(),
                        "models",
                        findings.entrySet().stream().map(each -> json(each.getKey(), each.getValue())),
                        "recordings",
                        file),
                () -> {
                    report.line(gpu.toString());
                    findings.forEach((probe, found) -> {
                        report.line("");
                        report.line(probe + ": " + describe(found));
                        report.line("  " + found.accumulator());
                    });
                    report.line("");
                    report.line("The recordings are in " + file
                            + ". If fewbits does not know this chip, please send them in.");
                });
        return findings.values().stream().allMatch(Probe.Finding::fits) ? Status.DONE : Status.FOUND;
    }

    private static String describe(Probe.Finding found) {
        if (found.fits()) {
            return String.format(Locale.ROOT, "this model gives every bit of %,d fresh cases", found.cases())
                    + (found.sameAs().isEmpty() ? "" : ", as " + String.join(" and ", found.sameAs()) + " would");
        }
        return String.format(
                Locale.ROOT,
                "NO MODEL FITS. Results are off by up to %.2g of the sum of their terms' magnitudes. The closest model gives %,d of %,d fresh cases",
                found.error(),
                found.matched(),
                found.cases());
    }

    private static Map<String, ?> json(Probe probe, Probe.Finding found) {
        return Json.object(
                "kernel", probe.kernel(),
                "a", probe.a(),
                "b", probe.b(),
                "accumulator", found.accumulator(),
                "cases", found.cases(),
                "matched", found.matched(),
                "error", found.error(),
                "same_as", found.sameAs());
    }
}
