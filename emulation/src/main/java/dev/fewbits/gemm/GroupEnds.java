package dev.fewbits.gemm;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Where each group of a {@link GroupedGemm} ends, as in PyTorch's {@code offs}. It cuts an operand and its scales into
 * one matrix for each group. A matrix is cut along the given axis: its rows in a forward pass, and K in a weight's
 * gradient. A tensor of three axes holds one matrix for each group already.
 */
public final class GroupEnds {
    private final long[] ends;

    private GroupEnds(long[] ends) {
        this.ends = ends;
    }

    /**
     * Two equal ends make an empty group.
     *
     * @throws BadInputException if there is no end, or one lies before the last
     */
    public static GroupEnds of(long... ends) {
        if (ends.length == 0) {
            throw new BadInputException("a grouped GEMM needs at least one group");
        }
        for (int group = 0; group < ends.length; group++) {
            long start = group == 0 ? 0 : ends[group - 1];
            if (ends[group] < start) {
                throw new BadInputException("group " + group + " starts at " + start + " and ends at " + ends[group]
                        + ": group ends are running totals, not the groups' sizes");
            }
        }
        return new GroupEnds(ends.clone());
    }

    /** From a vector of whole numbers. */
    public static GroupEnds of(Tensor ends) {
        if (ends.size() != LongStream.of(ends.shape()).max().orElse(1) && ends.size() > 0) {
            throw new BadInputException("the group ends are one number for each group, not " + ends);
        }
        return of(LongStream.range(0, ends.size())
                .map(i -> {
                    double end = ends.get(i);
                    if (!(ends.format() instanceof IntFormat) && (long) end != end) {
                        throw new BadInputException("group " + i + " ends at " + end + ", which is no whole number");
                    }
                    return (long) end;
                })
                .toArray());
    }

    /** The number of groups. */
    public int count() {
        return ends.length;
    }

    /** Each group's rows, or its share of K. */
    public long[] sizes() {
        return IntStream.range(0, count())
                .mapToLong(group -> ends[group] - start(group))
                .toArray();
    }

    private long start(int group) {
        return group == 0 ? 0 : ends[group - 1];
    }

    /** Each group's matrix. */
    public List<Tensor> cut(Tensor whole, int axis) {
        requireFits(whole.shape(), axis);
        return each(group -> whole.rank() == 3
                ? whole.slice(0, group, group + 1).reshape(whole.length(1), whole.length(2))
                : whole.slice(axis, start(group), ends[group]));
    }

    /** Each group's part of an operand whose scales describe it as a whole. A cut through a block is refused. */
    public List<Operand> cut(Operand whole, int axis) {
        requireFits(whole.elements().shape(), axis);
        return each(group -> whole.elements().rank() == 3
                ? whole.slice(0, group, group + 1)
                : whole.slice(axis, start(group), ends[group]));
    }

    /** Each group's values, quantized by themselves. Only a matrix under a per-tensor scheme keeps one scale for all. */
    public List<Operand> quantize(Scheme scheme, Tensor values, int axis) {
        return values.rank() == 2 && scheme.granularity().equals(Granularity.TENSOR)
                ? cut(Operand.of(scheme.quantize(values)), axis)
                : cut(values, axis).stream()
                        .map(scheme::quantize)
                        .map(Operand::of)
                        .toList();
    }

    /**
     * Each group's codes with its scales, which are laid out as {@link #cutScales} says.
     *
     * @param scales their group index may be one for all groups, or each group's in turn
     * @param tensorScales for a two-level scheme, one number or one for each group; otherwise null
     */
    public List<Operand> cut(Scheme scheme, Tensor codes, Scales scales, @Nullable Tensor tensorScales, int axis) {
        List<Tensor> elements = cut(codes, axis);
        List<Tensor> multipliers = cutScales(scales.multipliers(), scheme, codes.shape(), axis);
        Optional<List<Tensor>> zeros = scales.zeroPoints().map(all -> cutScales(all, scheme, codes.shape(), axis));
        if (tensorScales != null && tensorScales.size() != 1 && tensorScales.size() != count()) {
            throw new BadInputException(
                    "the tensor scale is one number or one for each of " + count() + " groups, not " + tensorScales);
        }
        return each(group -> {
            Scales own = Scales.of(multipliers.get(group));
            own = zeros.isEmpty() ? own : own.withZeroPoints(zeros.get().get(group));
            own = tensorScales == null
                    ? own
                    : own.withTensorScale((float) tensorScales.get(group % tensorScales.size()));
            own = scales.groupIndex()
                    .map(index -> ownIndex(index, group, codes.columns()))
                    .map(own::withGroupIndex)
                    .orElse(own);
            return Operand.of(QuantizedTensor.of(scheme, elements.get(group), own));
        });
    }

    private int[] ownIndex(Tensor index, int group, long columns) {
        LongStream positions = index.size() == count() * columns
                ? LongStream.range(group * columns, (group + 1) * columns)
                : LongStream.range(0, index.size());
        return positions.mapToInt(i -> (int) index.get(i)).toArray();
    }

    /**
     * Each group's scales or zero points, for elements of this shape under a scheme that describes one group. Where
     * blocks follow each other along the axis that is cut, each group starts a new one. Otherwise {@code perBlock} has a
     * leading axis with a set for each group, or holds one set that they share.
     */
    public List<Tensor> cutScales(Tensor perBlock, Scheme scheme, long[] shape, int axis) {
        requireFits(shape, axis);
        List<long[]> grids =
                each(group -> scheme.grid(shapeOf(group, shape, axis)).shape());
        Granularity blocks = scheme.granularity();
        if (shape.length == 3 || (axis == 0 ? blocks.blockRows() : blocks.blockColumns()) == Granularity.WHOLE_AXIS) {
            return sharedOrStacked(perBlock, grids.getFirst(), scheme);
        }
        long[] joined = grids.getFirst().clone();
        joined[axis] = grids.stream().mapToLong(grid -> grid[axis]).sum();
        if (!Shapes.equalApartFromOnes(perBlock.shape(), joined)) {
            throw misshapen(perBlock, scheme, Arrays.toString(joined) + ", since each group starts a new block");
        }
        List<Tensor> parts = new ArrayList<>();
        long first = 0;
        for (long[] grid : grids) {
            parts.add(perBlock.reshape(joined).slice(axis, first, first + grid[axis]));
            first += grid[axis];
        }
        return parts;
    }

    private List<Tensor> sharedOrStacked(Tensor perBlock, long[] grid, Scheme scheme) {
        long[] stacked = {count(), grid[0], grid[1]};
        // PyTorch takes the row scales of a weight's gradient as one flat vector.
        boolean flat =
                perBlock.rank() == 1 && perBlock.size() == Shapes.size(stacked) && Math.min(grid[0], grid[1]) == 1;
        if (flat || Shapes.equalApartFromOnes(perBlock.shape(), stacked)) {
            return cut(perBlock.reshape(stacked), 0);
        }
        if (Shapes.equalApartFromOnes(perBlock.shape(), grid)) {
            return Collections.nCopies(count(), perBlock);
        }
        throw misshapen(perBlock, scheme, Arrays.toString(stacked));
    }

    private BadInputException misshapen(Tensor perBlock, Scheme scheme, String needed) {
        return new BadInputException("the scales or zero points have the shape " + Arrays.toString(perBlock.shape())
                + ", but " + scheme + " in " + count() + " groups needs " + needed);
    }

    private long[] shapeOf(int group, long[] shape, int axis) {
        long[] matrix = Arrays.copyOfRange(shape, shape.length - 2, shape.length);
        if (shape.length == 2) {
            matrix[axis] = ends[group] - start(group);
        }
        return matrix;
    }

    private void requireFits(long[] shape, int axis) {
        if (shape.length != 2 && shape.length != 3) {
            throw new BadInputException(
                    "a grouped operand is a matrix or a stack of them, not " + Arrays.toString(shape));
        }
        if (axis != 0 && axis != 1) {
            throw new BadInputException("groups cut axis 0 or 1 of a matrix, not axis " + axis);
        }
        if (shape.length == 3 && shape[0] != count()) {
            throw new BadInputException("there are " + count() + " group ends for the " + shape[0] + " matrices of "
                    + Arrays.toString(shape) + ": give each group's end, without the first one's start");
        }
        long last = ends[count() - 1];
        if (shape.length == 2 && shape[axis] != last) {
            throw new BadInputException("the last group ends at " + last + ", but axis " + axis + " of "
                    + Arrays.toString(shape) + " at " + shape[axis]
                    + ": give running totals, not the groups' sizes, and cut off any padding");
        }
    }

    private <T> List<T> each(IntFunction<T> part) {
        return IntStream.range(0, count()).mapToObj(part).toList();
    }

    @Override
    public String toString() {
        return Arrays.toString(ends);
    }
}
