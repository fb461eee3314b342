package dev.fewbits.hip;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Request;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.samples.Samples;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** Prints fixtures/hopper-wgmma.txt, on a Hopper GPU: what its matrix and conversion instructions give. */
final class HopperRecording {
    static final int SIDE = 8;
    static final int K = 160;

    private HopperRecording() {}

    public static void main(String[] arguments) {
        try (HipBackend gpu = HipBackend.open()) {
            System.out.println("# Recorded by HopperRecording on " + gpu);
            for (String pair :
                    List.of("e4m3fn e4m3fn", "e4m3fn e5m2", "e5m2 e4m3fn", "e5m2 e5m2", "f16 f16", "bf16 bf16")) {
                for (String accumulator : List.of("hopper", "hopper/promote=64")) {
                    Samples data = new Samples(1, pair + accumulator);
                    Tensor a = data.uneven(Format.parse(pair.split(" ", -1)[0]), SIDE, K);
                    Tensor b = data.uneven(Format.parse(pair.split(" ", -1)[1]), SIDE, K);
                    Tensor c = data.uneven(Formats.F32, SIDE, SIDE);
                    Gemm gemm = Gemm.of(a, b).withStart(c).withAccumulator(Accumulator.parse(accumulator));
                    System.out.println(String.join(
                            "\t",
                            "accumulator=" + accumulator,
                            field("a", a),
                            field("b", b),
                            field("c", c),
                            run(gpu, gemm, "wgmma")));
                }
            }
            for (Format format : List.of(Formats.E4M3FN, Formats.E5M2)) {
                Samples data = new Samples(1, format.name());
                Tensor ties = Samples.tabulate(Formats.F32, i -> data.tie(format), 512);
                System.out.println(field("a", ties) + "\t" + run(gpu, Cast.of(ties, format), "cast-fp8-instruction"));
            }
        }
    }

    private static String run(HipBackend gpu, Request<Tensor> request, String kernel) {
        assertThat(DeviceChecks.chosen(gpu, request)).isEqualTo(kernel);
        return field("result", gpu.run(request));
    }

    private static String field(String name, Tensor tensor) {
        return name + "-format=" + tensor.format() + "\t" + name + "="
                + LongStream.range(0, tensor.size())
                        .mapToObj(index -> Long.toHexString(tensor.code(index)))
                        .collect(Collectors.joining(" "));
    }
}
