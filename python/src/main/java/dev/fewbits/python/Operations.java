package dev.fewbits.python;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Quantize;
import dev.fewbits.checkpoints.CheckpointWriter;
import dev.fewbits.cli.options.GemmRequest;
import dev.fewbits.cli.terminal.ExplainReport;
import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.explain.Diagnosis;
import dev.fewbits.explain.Explainer;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.Overflow;
import dev.fewbits.formats.Rounding;
import dev.fewbits.internal.judge.Tf32;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.sqnr.Sqnr;
import dev.fewbits.tensor.Tensor;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The package's functions, each as a few calls of the library. */
record Operations(Arguments arguments, Results results) {
    String run(String operation) {
        return switch (operation) {
            case "cast" -> cast();
            case "quantize" -> parts(Backends.java().run(quantize(), results));
            case "fake_quantize" -> dequantize(Backends.java().run(quantize()));
            case "dequantize" -> dequantize(new Parts(arguments, "x").quantized());
            case "columns" -> Long.toString(new Parts(arguments, "x").codes().columns());
            case "sqnr" -> Double.toString(sqnr());
            case "gemm" -> gemm();
            case "linear" -> linear();
            case "explain_gemm" -> json(explainGemm());
            case "explain_quantizer" ->
                json(explainer().quantizer(arguments.tensor("x"), new Parts(arguments, "out").quantized()));
            case "save" -> save();
            default -> throw new IllegalArgumentException("no operation " + operation);
        };
    }

    private String cast() {
        Cast cast = new Cast(
                arguments.tensor("x"),
                arguments.format("format").orElseThrow(() -> new BadInputException("name a format, such as e4m3fn")),
                arguments.option("rounding").map(Rounding::parse).orElse(Rounding.NEAREST_EVEN),
                arguments.option("overflow").map(Overflow::parse).orElse(Overflow.SATURATE),
                arguments.option("seed").map(Long::parseLong).orElse(0L));
        return results.values(Backends.java().run(cast, results));
    }

    private Quantize quantize() {
        return Quantize.of(
                arguments.tensor("x"),
                arguments.scheme("scheme").orElseThrow(() -> new BadInputException("name a scheme, such as mxfp4")));
    }

    /** A line each for the codes, the scales, the zero points and the tensor scale. That of a missing part is empty. */
    private String parts(QuantizedTensor quantized) {
        Scales scales = quantized.scales();
        return results.codes(quantized.codes())
                + results.values(scales.multipliers())
                + scales.zeroPoints().map(results::values).orElse("\n")
                + scales.tensorScale().map(outer -> Double.toString(outer)).orElse("");
    }

    private String dequantize(QuantizedTensor quantized) {
        return results.values(Backends.java().run(new Dequantize(quantized, dtype()), results));
    }

    private double sqnr() {
        Tensor reference = arguments.tensor("reference");
        Parts test = new Parts(arguments, "test");
        return test.isQuantized()
                ? Sqnr.between(reference, test.quantized())
                : Sqnr.between(reference, arguments.tensor("test"));
    }

    private String gemm() {
        Optional<Rounding> toTf32 = arguments.option("tf32").map(Rounding::parse);
        GemmRequest request = new Products(arguments)
                .gemm()
                .map(gemm -> gemm.withOutput(dtype()))
                .map(gemm -> toTf32.isEmpty() ? Tf32.ifNeeded(gemm) : Tf32.rounded(gemm, toTf32.get()));
        return results.values(
                request.shaped(Backends.java().run(request.isGrouped() ? request.groups() : request.first(), results)));
    }

    private String linear() {
        return results.values(Backends.java().run(new Products(arguments).linear(), results));
    }

    private Diagnosis explainGemm() {
        GemmRequest request = new Products(arguments).gemm();
        Tensor output = arguments.tensor("out");
        Format type = arguments.format("dtype").orElse(output.format());
        if (!type.equals(output.format())) {
            if (type.bits() != Short.SIZE || output.format().bits() < Float.SIZE) {
                throw new BadInputException("dtype names the 16-bit type of an output that was widened, but this is "
                        + type + " for " + output);
            }
            request = request.map(gemm -> gemm.withOutput(type));
        }
        return request.isGrouped()
                ? explainer().gemm(request.groups(), output)
                : explainer().gemm(request.first(), output);
    }

    private Explainer explainer() {
        return arguments.option("exhaustive").isPresent() ? Explainer.exhaustive() : Explainer.sampling();
    }

    private static String json(Diagnosis diagnosis) {
        StringWriter text = new StringWriter();
        ExplainReport.print(diagnosis, new Report(new PrintWriter(text), false));
        Map<String, @Nullable Object> fields = ExplainReport.json(diagnosis);
        fields.put("text", text.toString().strip());
        StringWriter json = new StringWriter();
        Json.printIndented(fields, new PrintWriter(json));
        return json.toString();
    }

    private String save() {
        CheckpointWriter writer = new CheckpointWriter();
        arguments.arrayNames().forEach(name -> writer.add(name, arguments.tensor(name)));
        writer.write(Path.of(arguments.option("").orElseThrow()));
        return "";
    }

    private Format dtype() {
        return arguments.format("dtype").orElse(Formats.F32);
    }
}
