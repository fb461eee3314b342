package dev.fewbits.testkit;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.samples.QuantizerInputs;
import dev.fewbits.internal.samples.QuantizerInputs.Block;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.RandomDistribution;

/**
 * Matrices whose blocks are hard for a quantizer under a given scheme: all zero, tiny, huge, with a largest value at a
 * scale rule's threshold, or full of ties after scaling. All values are finite. They shrink toward one kind of block,
 * and toward fewer rows and columns.
 */
public final class HardBlocks {
    private HardBlocks() {}

    /** In f32, with up to two and a half blocks each way, so that most end in a ragged one. */
    public static Arbitrary<Tensor> of(Scheme scheme) {
        Granularity blocks = scheme.granularity();
        return Combinators.combine(lengths(blocks.blockRows(), 4), lengths(blocks.blockColumns(), 32), kinds(), seeds())
                .as((rows, columns, kinds, seed) ->
                        new QuantizerInputs(scheme, Formats.F32, rows, columns, seed).blocks(kinds));
    }

    /**
     * In one shape and type, for a quantizer that takes no other.
     *
     * @param input f32, bf16 or f16
     */
    public static Arbitrary<Tensor> of(Scheme scheme, Format input, int rows, int columns) {
        AnyTensor.requireSizes(rows, columns);
        if (!List.<Format>of(Formats.F32, Formats.BF16, Formats.F16).contains(input)) {
            throw new BadInputException("a quantizer's input is f32, bf16 or f16, not " + input);
        }
        return Combinators.combine(kinds(), seeds())
                .as((kinds, seed) -> new QuantizerInputs(scheme, input, rows, columns, seed).blocks(kinds));
    }

    private static Arbitrary<Integer> lengths(long block, int otherwise) {
        int longest = block == 1 || block == Granularity.WHOLE_AXIS ? otherwise : Math.toIntExact(block * 5 / 2);
        return Arbitraries.integers().between(1, longest).withDistribution(RandomDistribution.uniform());
    }

    private static Arbitrary<List<Block>> kinds() {
        return Arbitraries.of(Block.values()).list().ofMinSize(1).ofMaxSize(3);
    }

    static Arbitrary<Long> seeds() {
        return Arbitraries.randomValue(Random::nextLong);
    }
}
