package dev.fewbits.benchmarks;

import dev.fewbits.backend.Cast;
import dev.fewbits.backend.Dequantize;
import dev.fewbits.backend.Measure;
import dev.fewbits.backend.Quantize;
import dev.fewbits.backend.Request;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.hip.DeviceArena;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** A request on standard normal data, described in words. */
record Problem(String operation, List<Integer> sizes, List<String> words) {
    /** Rows repeat with this period, since drawing a billion values takes longer than all the timings. */
    static final int DISTINCT_ROWS = 1024;

    private static final Map<List<Integer>, Tensor> DRAWN = new ConcurrentHashMap<>();

    /**
     * Reads {@code cast|quantize|dequantize|measure RxC WIDE-FORMAT NARROW} or {@code gemm MxNxK A B ACCUMULATOR}. A
     * product's result is bf16.
     */
    static Problem parse(String text) {
        List<String> all = List.of(text.strip().split(" +", -1));
        List<Integer> sizes =
                Stream.of(all.get(1).split("x", -1)).map(Integer::valueOf).toList();
        return new Problem(all.getFirst(), sizes, all.subList(2, all.size()));
    }

    /** The same with no more rows than differ, whose result is a corner of the whole one. */
    Problem corner() {
        int last = sizes.size() - 1;
        Stream<Integer> rows = sizes.subList(0, last).stream().map(size -> Math.min(size, DISTINCT_ROWS));
        return new Problem(
                operation, Stream.concat(rows, Stream.of(sizes.get(last))).toList(), words);
    }

    /** A product's multiplications and additions, or else the elements. */
    double work() {
        return sizes.stream().mapToDouble(size -> size).reduce(operation.equals("gemm") ? 2 : 1, (a, b) -> a * b);
    }

    Request<?> onHost() {
        return request(UnaryOperator.identity(), UnaryOperator.identity());
    }

    Request<?> in(DeviceArena arena) {
        return request(arena::upload, arena::upload);
    }

    private Request<?> request(UnaryOperator<Tensor> plain, UnaryOperator<QuantizedTensor> quantized) {
        if (operation.equals("gemm")) {
            List<Operand> sides = Stream.of(0, 1)
                    .map(side -> Workloads.operand(values(side, Formats.BF16), words.get(side)))
                    .map(each -> each.quantized()
                            .map(quantized.andThen(Operand::of))
                            .orElseGet(() -> Operand.of(plain.apply(each.elements()))))
                    .toList();
            return Gemm.of(sides.getFirst(), sides.getLast())
                    .withAccumulator(Accumulator.parse(words.get(2)))
                    .withOutput(Formats.BF16);
        }
        Tensor wide = values(0, Format.parse(words.getFirst()));
        String narrow = words.get(1);
        return switch (operation) {
            case "cast" -> Cast.of(plain.apply(wide), Format.parse(narrow));
            case "quantize" -> Quantize.of(plain.apply(wide), Scheme.parse(narrow));
            case "measure" -> new Measure(Quantize.of(plain.apply(wide), Scheme.parse(narrow)));
            case "dequantize" ->
                new Dequantize(quantized.apply(Scheme.parse(narrow).quantize(wide)), wide.format());
            default -> throw new IllegalArgumentException("no operation is called " + operation);
        };
    }

    private Tensor values(int side, Format format) {
        int rows = sizes.get(side);
        int distinct = Math.min(rows, DISTINCT_ROWS);
        Tensor period = DRAWN.computeIfAbsent(
                        List.of(side, distinct, sizes.getLast()),
                        key -> Workloads.normal(side + 1, distinct, sizes.getLast()))
                .cast(format);
        Tensor all = Tensor.allocate(format, Tensor.HEAP, rows, sizes.getLast());
        for (int top = 0; top < rows; top += distinct) {
            int height = Math.min(distinct, rows - top);
            all.slice(0, top, top + height)
                    .data()
                    .copyFrom(period.slice(0, 0, height).data());
        }
        return all;
    }

    @Override
    public String toString() {
        return operation + " "
                + String.join("x", sizes.stream().map(String::valueOf).toList()) + " " + String.join(" ", words);
    }
}
