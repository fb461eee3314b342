package dev.fewbits.cli.commands;

import dev.fewbits.backend.Backend;
import dev.fewbits.checkpoints.CheckpointWriter;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.cli.options.BackendOptions;
import dev.fewbits.cli.options.GemmOptions;
import dev.fewbits.cli.options.GemmRequest;
import dev.fewbits.cli.options.OpenTensors;
import dev.fewbits.cli.options.OutputOptions;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Rounding;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.judge.Tf32;
import dev.fewbits.sqnr.GemmBound;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.Arena;
import java.util.Arrays;
import java.util.Iterator;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "gemm",
        sortOptions = false,
        description =
                "Multiply A[M, K] by the transpose of B[N, K], bit for bit as an accumulator would, into a tensor 'c'.")
final class GemmCommand implements Subcommand {
    static final class AccumulatorNames implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return Accumulator.names().iterator();
        }
    }

    @Parameters(
            index = "0",
            paramLabel = "A",
            description = "A file with one tensor, or FILE#NAME. Bare FP8 or int8 has scale 1.")
    private String a = "";

    @Parameters(index = "1", paramLabel = "B", description = "Likewise. Axes before the last two are a batch.")
    private String b = "";

    @Mixin
    GemmOptions product;

    @Option(
            names = "--accumulate",
            paramLabel = "ACC",
            completionCandidates = AccumulatorNames.class,
            description = "One of ${COMPLETION-CANDIDATES}, with /promote=K and /split=N. "
                    + "The default is f32, or integer for integers.")
    private @Nullable String accumulator;

    @Option(
            names = "--tf32",
            paramLabel = "ROUNDING",
            description =
                    "Round the operands to tf32 first: nearest-even as cuBLAS does, or toward-zero as Triton does.")
    private @Nullable Rounding toTf32;

    @Option(names = "--dtype", paramLabel = "F", description = "Of the result: f32 (the default), bf16, f16 or int32.")
    private Format type = Formats.F32;

    @Option(
            names = "--bound",
            description = "Also write 'exact' and 'bound': each real value, and how far 'c' can be from it.")
    private boolean withBound;

    @Mixin
    OutputOptions output;

    @Mixin
    BackendOptions backends;

    @Mixin
    Report report;

    @Override
    public int run() {
        Accumulator stated = accumulator == null ? null : Accumulator.parse(accumulator);
        Destination destination = output.destination();
        try (Backend backend = backends.open();
                OpenTensors files = new OpenTensors(report);
                Arena memory = Arena.ofShared()) {
            GemmRequest request = product.open(a, b, files, backend)
                    .map(gemm -> gemm.withOutput(type))
                    .map(gemm -> stated == null ? gemm : gemm.withAccumulator(stated))
                    .map(gemm -> toTf32 == null ? Tf32.ifNeeded(gemm) : Tf32.rounded(gemm, toTf32));
            files.requireApartFrom(destination);
            multiply(request, backend, memory, destination);
        }
        return Status.DONE;
    }

    private void multiply(GemmRequest request, Backend backend, Arena memory, Destination destination) {
        Tensor c = request.run(backend, memory);
        Gemm gemm = request.first();
        int groups = request.groups().groups().size();
        CheckpointWriter writer = new CheckpointWriter().add("c", c);
        Map<String, @Nullable Object> json = Json.object(
                "output",
                destination.path(),
                "shape",
                Arrays.stream(c.shape()).boxed(),
                "k",
                request.isGrouped() && c.rank() == 3
                        ? request.groups().groups().stream().mapToInt(Gemm::k).sum()
                        : gemm.k(),
                "groups",
                groups,
                "dtype",
                type,
                "accumulator",
                gemm.accumulator(),
                "scale_order",
                gemm.scaleOrder(),
                "backend",
                backend.name());
        if (withBound) {
            GemmBound bound = GemmBound.of(request.groups());
            writer.add("exact", request.shaped(bound.exact())).add("bound", request.shaped(bound.bounds()));
            json.put("bound_is_tight", bound.isTight());
            if (!bound.isTight()) {
                report.warn("the bound is too loose to mean anything: compare with 'c' bit for bit instead");
            }
        }
        writer.write(destination);
        boolean scaled =
                gemm.a().quantized().isPresent() || gemm.b().quantized().isPresent();
        report.print(
                () -> json,
                () -> report.line("Wrote c, " + c + ", to " + destination.path() + ": "
                        + (request.isGrouped() ? Numbers.count(groups, "group") + ", the first " : "") + gemm.a()
                        + " times "
                        + gemm.b() + ", accumulator " + gemm.accumulator()
                        + (scaled ? ", scale order " + gemm.scaleOrder() : "")));
    }
}
