package dev.fewbits.noise;

/** The values that one block can take, offset + element × scale, and the noise that they give the data of a mesh. */
final class Lattice {
    private final Mesh mesh;
    private final ErrorCurve curve;
    private final double scale;
    private final double offset;
    private final double lowest;
    private final double highest;

    /** The integrals from zero out to each edge, above and below zero, as far as they have been needed. */
    private final double[][] outward;

    private final int[] known = new int[2];

    Lattice(Mesh mesh, ErrorCurve curve, double scale, double offset, double lowest, double highest) {
        this.mesh = mesh;
        this.curve = curve;
        this.scale = scale;
        this.offset = offset;
        this.lowest = lowest;
        this.highest = highest;
        outward = new double[2][mesh.edges.length];
    }

    boolean holdsTheSameValues(double otherScale, double otherOffset, double otherLowest) {
        return scale == otherScale && offset == otherOffset && lowest == otherLowest;
    }

    double squaredError(double value) {
        return curve.at((value - offset) / scale, lowest, highest) * scale * scale;
    }

    /** The mean squared error of values spread evenly over an interval. */
    double meanSquaredError(double from, double to) {
        return (antiderivative(to) - antiderivative(from)) / (to - from);
    }

    /** The integral of squared error times density over an interval. */
    double noiseBetween(double from, double to) {
        return fromZero(to) - fromZero(from);
    }

    private double fromZero(double value) {
        int side = value < 0 ? 1 : 0;
        double sign = value < 0 ? -1 : 1;
        double[] sums = outward[side];
        int bin = mesh.binOf(Math.abs(value));
        double inner = antiderivative(sign * mesh.edges[known[side]]);
        for (int next = known[side]; next < bin; next++) {
            double outer = antiderivative(sign * mesh.edges[next + 1]);
            sums[next + 1] = sums[next] + mesh.density[next] * (outer - inner);
            inner = outer;
        }
        known[side] = Math.max(known[side], bin);
        if (bin == mesh.bins()) {
            return sums[bin];
        }
        return sums[bin] + mesh.density[bin] * (antiderivative(value) - antiderivative(sign * mesh.edges[bin]));
    }

    private double antiderivative(double value) {
        return curve.integral((value - offset) / scale, lowest, highest) * scale * scale * scale;
    }
}
