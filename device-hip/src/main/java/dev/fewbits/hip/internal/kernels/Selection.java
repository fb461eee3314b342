package dev.fewbits.hip.internal.kernels;

import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Compare;
import dev.fewbits.backend.CompareQuantized;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.MeasureAll;
import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.chips.Architecture;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.internal.gemm.Schedule;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The kernels for each kind of work, in the order in which they are tried. The last of each list is portable. */
public final class Selection {
    /** A kernel's answer: its reason for declining, or none if it takes the work. */
    public record Answer(String kernel, Optional<String> refusal) {}

    static final List<CastKernel> CASTS =
            Stream.of(Tier.values()).map(CastKernel::new).toList();
    static final List<QuantizeKernel> QUANTIZERS =
            Stream.of(Tier.values()).map(QuantizeKernel::new).toList();
    static final List<DequantizeKernel> DEQUANTIZERS =
            Stream.of(Tier.RUNS, Tier.PORTABLE).map(DequantizeKernel::new).toList();
    static final List<MeasureKernel> MEASURES =
            Stream.of(Tier.RUNS, Tier.PORTABLE).map(MeasureKernel::new).toList();
    static final List<MatrixKernel> MATRIX_KERNELS = Stream.concat(
                    AmdMatrixKernel.ALL.stream(), Stream.of(new WgmmaKernel()))
            .toList();
    static final List<Kernel<Schedule, Long>> GEMMS = Stream.<Kernel<Schedule, Long>>concat(
                    MATRIX_KERNELS.stream(), Stream.of(new PortableGemm()))
            .toList();

    private Selection() {}

    /** Why no architecture can run a request. */
    public static Optional<String> refusal(Request<?> request) {
        return switch (request) {
            case Cast _, Compare _ -> Optional.empty();
            case Quantize quantize -> Rules.refusal(quantize.scheme());
            case Measure measure -> refusal(measure.quantization());
            case MeasureAll all ->
                all.schemes().stream()
                        .flatMap(scheme -> Rules.refusal(scheme).stream())
                        .findFirst();
            case Dequantize dequantize -> Rules.refusal(dequantize.source().scheme());
            case CompareQuantized compare -> Rules.refusal(compare.test().scheme());
            case Gemm gemm -> PortableGemm.refusal(gemm);
            case GroupedGemm grouped ->
                grouped.groups().stream()
                        .flatMap(group -> refusal(group).stream())
                        .findFirst();
            default ->
                Optional.of(
                        "the hip backend does not know " + request.getClass().getName());
        };
    }

    /**
     * The answers up to the first kernel that accepts. For a grouped GEMM they are those of its first group.
     *
     * @param veto a further reason against a kernel that would accept
     */
    public static List<Answer> answers(Architecture architecture, Request<?> request, Veto veto) {
        Optional<String> refusal = refusal(request);
        if (refusal.isPresent()) {
            return List.of(new Answer("all", refusal));
        }
        return switch (request) {
            case Cast cast -> ask(CASTS, architecture, cast, veto);
            case Quantize quantize -> ask(QUANTIZERS, architecture, quantize, veto);
            case Dequantize dequantize -> ask(DEQUANTIZERS, architecture, dequantize, veto);
            case Measure(Quantize quantize) -> ask(MEASURES, architecture, quantize, veto);
            case MeasureAll all
            when !all.schemes().isEmpty() -> answers(architecture, all.parts().getFirst(), veto);
            case Gemm gemm -> ask(GEMMS, architecture, new Schedule(gemm), veto);
            case GroupedGemm grouped -> answers(architecture, grouped.groups().getFirst(), veto);
            default -> List.of(new Answer(ErrorKernel.NAME, Optional.empty()));
        };
    }

    static <W> List<Answer> ask(List<? extends Kernel<W, ?>> kernels, Architecture architecture, W work, Veto veto) {
        List<Answer> answers = new ArrayList<>();
        for (Kernel<W, ?> kernel : kernels) {
            Optional<String> refusal = kernel.refusal(architecture, work);
            if (refusal.isEmpty() && answers.size() < kernels.size() - 1) {
                refusal = veto.against(kernel, architecture, work);
            }
            answers.add(new Answer(kernel.name(), refusal));
            if (refusal.isEmpty()) {
                break;
            }
        }
        return answers;
    }
}
