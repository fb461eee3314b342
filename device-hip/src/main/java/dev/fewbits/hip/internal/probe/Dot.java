package dev.fewbits.hip.internal.probe;

import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.hip.internal.kernels.Instruction;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * The inputs of one sum of an instruction, as codes.
 *
 * @param scalesA for each block, an e8m0 code; empty if the instruction takes none
 * @param c the f32 bits of the starting accumulator
 */
@SuppressWarnings("ArrayRecordComponent") // never compared or changed
record Dot(int[] a, int[] b, int[] scalesA, int[] scalesB, int c) {
    /** With each k changing places with k XOR {@code stride}. */
    Dot swapped(int stride) {
        int blocks = stride / Instruction.BLOCK;
        return new Dot(swapped(a, stride), swapped(b, stride), swapped(scalesA, blocks), swapped(scalesB, blocks), c);
    }

    private static int[] swapped(int[] codes, int stride) {
        return IntStream.range(0, codes.length).map(k -> codes[k ^ stride]).toArray();
    }

    /** One product whose element [i, i] is dot i. */
    static Gemm together(Instruction instruction, List<Dot> dots) {
        int side = dots.size();
        int[] start = new int[side * side];
        IntStream.range(0, side).forEach(i -> start[i * side + i] = dots.get(i).c());
        return Gemm.of(
                        operand(instruction.a(), dots, Dot::a, Dot::scalesA),
                        operand(instruction.b(), dots, Dot::b, Dot::scalesB))
                .withAccumulator(instruction.raw())
                .withStart(Tensor.ofCodes(Formats.F32, start, side, side));
    }

    private static Operand operand(
            Format format, List<Dot> dots, Function<Dot, int[]> codes, Function<Dot, int[]> scales) {
        Tensor elements = stacked(format, dots, codes);
        if (scales.apply(dots.getFirst()).length == 0) {
            return Operand.of(elements);
        }
        Scheme scheme = Scheme.parse(format + "/group=" + Instruction.BLOCK + "/scale=given/scale-format=e8m0");
        return Operand.of(QuantizedTensor.of(scheme, elements, Scales.of(stacked(Formats.E8M0, dots, scales))));
    }

    private static Tensor stacked(Format format, List<Dot> dots, Function<Dot, int[]> row) {
        int[] codes = dots.stream().map(row).flatMapToInt(IntStream::of).toArray();
        return Tensor.ofCodes(format, codes, dots.size(), codes.length / dots.size());
    }
}
