package dev.fewbits.cli.options;

import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.hip.KernelChoice;
import dev.fewbits.internal.samples.OperandKind;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Describes a quantization or a GEMM by its types and shape, without any data. */
public final class RequestOptions {
    @Option(names = "--scheme", paramLabel = "S", description = "Ask about quantizing bf16 [M, K] to this scheme.")
    private @Nullable Scheme scheme;

    @Option(names = "--a-scheme", paramLabel = "S", description = "Ask about a GEMM: A's scheme, or a bare format.")
    private @Nullable String a;

    @Option(names = "--b-scheme", paramLabel = "S", description = "B's scheme or format (default: A's).")
    private @Nullable String b;

    @Option(names = "--accumulate", paramLabel = "ACC", description = "The GEMM's accumulator (default: native).")
    private @Nullable String accumulator;

    @Option(names = "--shape", paramLabel = "M,N,K", description = "Default: 4096,4096,4096.")
    private @Nullable String shape;

    /** The request, whose tensors cannot be read, or empty if no option describes one. */
    public Optional<Request<?>> shapesOnly() {
        if (a == null && (b != null || accumulator != null || (shape != null && scheme == null))) {
            throw new BadInputException("--b-scheme, --accumulate and --shape describe a GEMM: add --a-scheme");
        }
        if (a != null && scheme != null) {
            throw new BadInputException("--scheme asks about quantizing and --a-scheme about a GEMM: give one of them");
        }
        long[] sizes = sizes(Objects.requireNonNullElse(shape, "4096,4096,4096"));
        if (scheme != null) {
            return Optional.of(Quantize.of(empty(Formats.BF16, sizes[0], sizes[2]), scheme));
        }
        if (a == null) {
            return Optional.empty();
        }
        return Optional.of(Gemm.of(operand(a, sizes[0], sizes[2]), operand(b == null ? a : b, sizes[1], sizes[2]))
                .withAccumulator(accumulator == null ? Accumulator.NATIVE : Accumulator.parse(accumulator)));
    }

    private static long[] sizes(String text) {
        String[] words = text.strip().split("\\s*[,x]\\s*", -1);
        if (words.length != 3 || !Stream.of(words).allMatch(word -> word.matches("\\d{1,18}"))) {
            throw new BadInputException("--shape takes M,N,K, such as 8,4096,4096, not '" + text + "'");
        }
        return Stream.of(words).mapToLong(Long::parseLong).toArray();
    }

    private static Operand operand(String text, long... shape) {
        OperandKind kind = OperandKind.parse(text);
        if (kind.format().bits() > 24 && !kind.format().equals(Formats.F32)) {
            throw new BadInputException("a GEMM narrows " + kind.format() + " first: ask about f32");
        }
        return kind.of(empty(kind.format(), shape), each -> {
            long[] grid = each.grid(shape).shape();
            Scales plain = Scales.of(empty(each.scaleRule().scaleFormat(), grid));
            Scales scales = each.zeroPointFormat()
                    .map(format -> plain.withZeroPoints(empty(format, grid)))
                    .orElse(plain);
            return each.scaleRule().isTwoLevel() ? scales.withTensorScale(1) : scales;
        });
    }

    private static Tensor empty(Format format, long... shape) {
        return Tensor.allocate(format, KernelChoice.NO_MEMORY, shape);
    }
}
