package dev.fewbits.cli.commands;

import dev.fewbits.backend.Request;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.chips.Architecture;
import dev.fewbits.chips.Fragment;
import dev.fewbits.cli.options.RequestOptions;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.cli.terminal.Table;
import dev.fewbits.hip.HipBackend;
import dev.fewbits.hip.KernelChoice;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "devices",
        sortOptions = false,
        description =
                "Show this machine's GPU, what each architecture can do, and which kernel a request gets and why.")
final class DevicesCommand implements Subcommand {
    @Option(names = "--arch", paramLabel = "GFX", description = "Such as gfx942 or sm_90. No GPU is needed.")
    private @Nullable String arch;

    @Mixin
    RequestOptions request;

    @Mixin
    Report report;

    @Override
    public int run() {
        Optional<Request<?>> asked = request.shapesOnly();
        if (arch != null) {
            String named = arch;
            Architecture architecture = Architecture.ofDevice(arch).orElseGet(() -> Architecture.of(named));
            show(
                    architecture,
                    asked.map(each -> KernelChoice.of(architecture, each)).orElse(List.of()));
        } else if (asked.isPresent()) {
            try (HipBackend gpu = HipBackend.open()) {
                show(gpu.architecture(), gpu.choices(asked.get()));
            } catch (UnavailableException e) {
                throw new UnavailableException(e.getMessage() + "\nAdd --arch GFX to ask without a GPU", e);
            }
        } else {
            try (HipBackend gpu = HipBackend.open()) {
                showAll(List.of(Json.object("name", gpu, "arch", gpu.architecture())), "GPU: " + gpu);
            } catch (UnavailableException e) {
                showAll(List.of(), "GPU: none, because " + e.getMessage());
            }
        }
        return Status.DONE;
    }

    private void showAll(List<Map<String, ?>> devices, String status) {
        report.print(
                () -> Json.object(
                        "devices", devices,
                        "status", status,
                        "architectures", Architecture.all().stream().map(DevicesCommand::json)),
                () -> {
                    status.lines().forEach(report::line);
                    report.line("");
                    report.table(table(Architecture.all()));
                });
    }

    private void show(Architecture architecture, List<KernelChoice> choices) {
        Map<String, @Nullable Object> json = json(architecture);
        if (!choices.isEmpty()) {
            json.put(
                    "kernel",
                    Optional.of(choices.getLast())
                            .filter(last -> last.refusal().isEmpty())
                            .map(KernelChoice::kernel));
            json.put(
                    "kernels",
                    choices.stream().map(each -> Json.object("name", each.kernel(), "refusal", each.refusal())));
        }
        report.print(() -> json, () -> {
            report.table(table(List.of(architecture)));
            report.line("");
            Table details = choices.isEmpty() ? new Table("matrix instructions") : new Table("kernel", "answer");
            if (choices.isEmpty()) {
                architecture.fragments().forEach(details::row);
            }
            choices.forEach(each -> details.row(
                    each.kernel(), each.refusal().map(why -> "no: " + why).orElse("chosen")));
            report.table(details);
        });
    }

    private static Table table(List<Architecture> architectures) {
        Table table = new Table("architecture", "products", ">wave", "FP8", "MX", "model");
        architectures.forEach(each -> table.row(
                each,
                each.products(),
                each.waveSize(),
                each.fp8().map(Object::toString).orElse("-"),
                each.hasMx() ? "yes" : "-",
                each.accumulator().orElse("-")));
        return table;
    }

    private static Map<String, @Nullable Object> json(Architecture architecture) {
        return Json.object(
                "arch", architecture,
                "products", architecture.products(),
                "fp8", architecture.fp8().map(Object::toString),
                "wave_size", architecture.waveSize(),
                "mx", architecture.hasMx(),
                "accumulator", architecture.accumulator(),
                "fragments", architecture.fragments().stream().map(DevicesCommand::json));
    }

    private static Map<String, ?> json(Fragment fragment) {
        return Json.object(
                "m", fragment.m(),
                "n", fragment.n(),
                "k", fragment.k(),
                "inputs", fragment.inputs(),
                "scale_blocks", fragment.scaleBlocks());
    }
}
