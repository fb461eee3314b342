package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.ScaleOrder;
import dev.fewbits.internal.cpu.RowReader;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.internal.gemm.Product;
import dev.fewbits.internal.gemm.Sampler;
import dev.fewbits.internal.gemm.Schedule;
import dev.fewbits.internal.work.Workers;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.tensor.Packing;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.function.IntConsumer;

/**
 * One thread's part in a product of a few rows with quantized weights. Each weight is used so seldom there that storing its
 * value would cost more than multiplying. A task is a vector's worth of the weights' rows.
 */
final class PackedGemm implements IntConsumer {
    private static final int LONGEST_K = 1 << 17;
    private static final int WINDOW = 128;
    private static final int TRIAL_WORDS = 4;
    private static final int STRIDE = WINDOW + 16;

    private final Product product;
    private final QuantizedTensor weights;
    private final BlockGrid grid;
    private final float[] values;
    private final Tensor result;
    private final PackedLoop.Multiply loop;
    private final Shuffles.Transposing transposing;
    private final Sampler definition;
    private final int wordsPerRow;

    /** Some words of codes from each row, as the bits of floats, and the same transposed. */
    private final float[] rows = new float[COUNT * STRIDE];

    private final float[] words = new float[COUNT * WINDOW];
    private final PerBlock scales;
    private final PerBlock zeros;
    private final float[] sums = new float[PackedLoop.MOST_ROWS * COUNT];

    private PackedGemm(Product product, float[] values, Tensor result) {
        this.product = product;
        this.values = values;
        this.result = result;
        weights = product.schedule.gemm.b().quantized().orElseThrow();
        grid = weights.grid();
        Loops loops = Loops.of(product.schedule.gemm);
        transposing = Shuffles.transposing(loops);
        loop = loops.rehearsed(
                PackedLoop.Multiply.class,
                new PackedLoop(
                        weights.codes().format(), weights.scheme().scaleRule().zeroPoint(), (int) product.a.rows),
                each -> each.run(TRIAL_WORDS, words, 0, 1, words, words, words, sums));
        definition = new Sampler(product);
        wordsPerRow = product.schedule.gemm.k() / codesPerWord(weights);

        scales = new PerBlock(weights.scales().multipliers());
        zeros = weights.scales().zeroPoints().map(PerBlock::new).orElse(scales);
    }

    static boolean takes(Product product) {
        Schedule schedule = product.schedule;
        QuantizedTensor weights = schedule.gemm.b().quantized().orElse(null);
        return weights != null
                && product.a.rows <= PackedLoop.MOST_ROWS
                && schedule.kind == Schedule.Kind.F32
                && schedule.order == ScaleOrder.DEQUANTIZE
                && schedule.gemm.dequantizedFormat().equals(Formats.F32)
                && schedule.accumulatorTakesStart
                && schedule.accumulator.splits() == 1
                && PackedLoop.handles(weights.codes().format())
                && weights.scales().groupIndex().isEmpty()
                && schedule.gemm.k() <= LONGEST_K
                && (schedule.gemm.k() | weights.grid().blockColumns()) % codesPerWord(weights) == 0;
    }

    private static int codesPerWord(QuantizedTensor weights) {
        return Integer.SIZE / weights.codes().format().bits();
    }

    static void multiply(Product product, Workers workers, Tensor result) {
        int rows = (int) product.a.rows;
        int k = product.schedule.gemm.k();
        RowReader reader = product.a.reader();
        float[] row = new float[k + Tile.SLACK];
        float[] values = new float[k * rows];
        for (int m = 0; m < rows; m++) {
            reader.read(m, 0, k, row, 0);
            for (int i = 0; i < k; i++) {
                values[i * rows + m] = row[i];
            }
        }
        workers.run(Math.ceilDiv(product.b.rows, COUNT), () -> new PackedGemm(product, values, result));
    }

    private void readCodes(long firstRow, int lanes, int firstWord, int count) {
        for (int lane = 0; lane < lanes; lane++) {
            long offset = Packing.offset(weights.codes(), firstRow + lane, 0) + (long) firstWord * Integer.BYTES;
            MemorySegment.copy(weights.codes().data(), JAVA_FLOAT_UNALIGNED, offset, rows, lane * STRIDE, count);
        }
        transposing.run(count, lanes, rows, 0, STRIDE, words, 0, COUNT);
    }

    @Override
    public void accept(int task) {
        long first = (long) task * COUNT;
        int lanes = (int) Math.min(COUNT, product.b.rows - first);
        for (int lane = 0; lane < lanes; lane++) {
            for (int m = 0; m < product.a.rows; m++) {
                sums[m * COUNT + lane] = (float) product.start(m, first + lane);
            }
        }
        readScales(first, lanes);
        int wordsPerBlock = (int) grid.blockColumns() / codesPerWord(weights);
        for (int word = 0; word < wordsPerRow; word += WINDOW) {
            int count = Math.min(WINDOW, wordsPerRow - word);
            readCodes(first, lanes, word, count);
            loop.run(count, words, word, wordsPerBlock, scales.byBlock, zeros.byBlock, values, sums);
        }

        for (int m = 0; m < product.a.rows; m++) {
            for (int lane = 0; lane < lanes; lane++) {
                // A weight past the range of f32, which the definition saturates, has left a sum that is not finite.
                float sum = sums[m * COUNT + lane];
                long column = first + lane;
                Packing.write(
                        result,
                        m,
                        column,
                        Float.isFinite(sum)
                                ? product.encode(sum + (float) product.bias(column))
                                : definition.code(m, column));
            }
        }
    }

    private void readScales(long first, int lanes) {
        scales.read(first, lanes);
        ScaleRule rule = weights.scheme().scaleRule();
        float tensorScale = weights.scales().tensorScale().orElse(1f);
        for (int i = 0; tensorScale != 1 && i < scales.byBlock.length; i++) {
            scales.byBlock[i] = rule.effectiveScale(scales.byBlock[i], tensorScale);
        }
        if (rule.zeroPoint() != ScaleRule.ZeroPoint.NONE) {
            zeros.read(first, lanes);
        }
    }

    /** Scales or zero points, as a vector for each block. */
    private final class PerBlock {
        private final int blocks = (int) grid.gridColumns();
        private final float[] byRow = new float[blocks * COUNT + Tile.SLACK];
        private final float[] byBlock = new float[(blocks + COUNT) * COUNT];
        private final RowReader reader;

        PerBlock(Tensor stored) {
            reader = RowReader.values(stored, product.kernels).get();
        }

        void read(long first, int lanes) {
            for (int lane = 0; lane < lanes; lane++) {
                reader.read(grid.gridRowOf(first + lane), 0, blocks, byRow, lane * blocks);
            }
            transposing.run(blocks, lanes, byRow, 0, blocks, byBlock, 0, COUNT);
        }
    }
}
