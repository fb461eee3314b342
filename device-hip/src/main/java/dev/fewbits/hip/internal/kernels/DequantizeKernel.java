package dev.fewbits.hip.internal.kernels;

import dev.fewbits.backend.Dequantize;
import dev.fewbits.chips.Architecture;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Struct;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.tensor.Tensor;
import java.util.Optional;

/** Dequantizes. */
record DequantizeKernel(Tier tier) implements Kernel<Dequantize, Tensor> {
    @Override
    public String name() {
        return "dequantize-" + tier;
    }

    @Override
    public Optional<String> refusal(Architecture architecture, Dequantize request) {
        QuantizedTensor source = request.source();
        if (tier == Tier.PORTABLE) {
            return Optional.empty();
        }
        return tier.refusal(
                        architecture,
                        request.format(),
                        source.scheme().format(),
                        source.codes().size())
                .or(() -> Tier.misfit(source.codes(), source.grid(), Optional.of(source.scales())));
    }

    @Override
    public long specializedFor(Dequantize request) {
        return request.source().codes().size();
    }

    @Override
    public void launch(Job job, Dequantize request, Tensor target) {
        QuantizedTensor source = request.source();
        Struct arguments = scaling(job, KernelArguments.tensor(job, target), source);
        if (tier == Tier.PORTABLE) {
            job.launch(CastKernel.ELEMENTWISE, "decode_any", KernelArguments.octets(target), arguments);
        } else {
            Program program = tier.program("dequantize_runs.hip", source.scheme(), target.format(), source.shape());
            job.launch(program, "decode_runs", target.size() / Tier.RUN, arguments);
        }
    }

    /** The arguments for reading a quantized tensor. */
    static Struct scaling(Job job, Struct values, QuantizedTensor source) {
        return KernelArguments.scaling(
                job,
                values,
                KernelArguments.tensor(job, source.codes()),
                Rules.of(source.scheme()),
                KernelArguments.storedScales(job, source.grid(), source.scales()));
    }

    /** The same for codes without scales. */
    static Struct scaling(Job job, Struct values, Tensor codes) {
        return KernelArguments.scaling(
                job,
                values,
                KernelArguments.tensor(job, codes),
                Rules.of(KernelArguments.NO_SCHEME),
                KernelArguments.noScales());
    }
}
