package dev.fewbits.tensor;

import dev.fewbits.formats.BadInputException;

/** Swaps a tensor's last two axes, in squares that fit the cache. */
final class Transposing {
    private static final int SQUARE = 64;

    private Transposing() {}

    static Tensor lastTwoAxes(Tensor source) {
        if (source.rank() < 2) {
            throw new BadInputException("cannot transpose " + source + ": it has fewer than two axes");
        }
        long height = source.length(-2);
        long width = source.columns();
        long[] shape = source.shape();
        shape[shape.length - 2] = width;
        shape[shape.length - 1] = height;
        Tensor target = Tensor.allocate(source.format(), Tensor.HEAP, shape);
        long matrices = source.size() == 0 ? 0 : source.rows() / height;
        for (long matrix = 0; matrix < matrices; matrix++) {
            for (long top = 0; top < height; top += SQUARE) {
                for (long left = 0; left < width; left += SQUARE) {
                    for (long row = top; row < Math.min(top + SQUARE, height); row++) {
                        for (long column = left; column < Math.min(left + SQUARE, width); column++) {
                            long code = Packing.read(source, matrix * height + row, column);
                            Packing.write(target, matrix * width + column, row, code);
                        }
                    }
                }
            }
        }
        return target;
    }
}
