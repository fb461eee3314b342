package dev.fewbits.internal.judge;

import dev.fewbits.internal.judge.Peers.Peer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;

/**
 * Tests of all errors together, which see what is too small to show in one element: the gain, the signed error, and the
 * mean size of the errors, which in a 16-bit output is the share of results that are not correctly rounded.
 */
final class WholeOutputTests {
    /** By Bernstein's inequality each of the five limits is then passed by chance less than once in 8 million times. */
    private static final double LOG_ODDS = 16;

    /** A peer ran on a sample, so its figures are taken this many standard errors higher. */
    private static final double STANDARD_ERRORS = 5;

    /** Cutting makes errors and shrinks results in step. A kernel may have this many times a peer's errors for its gain. */
    private static final double ERRORS_FOR_GAIN = 3;

    private final Tally output;
    private final double copies;
    private final List<Peer> peers;
    private final double peerCopies;

    WholeOutputTests(Tally output, Peers kernels, double widening) {
        this.output = output;
        peers = kernels.all(widening).stream()
                .filter(peer -> peer.errors().count > 0)
                .toList();
        copies = kernels.copies(output.count);
        peerCopies = peers.isEmpty() ? 1 : kernels.copies(peers.getFirst().errors().count);
    }

    /** What no right kernel does, in words. */
    List<String> objections(String errors) {
        double rounding = most(peer -> peer.isChip() ? 0 : size(peer));
        double size = rounding + most(peer -> peer.isChip() ? size(peer) * shareOfItsCutting(peer, rounding) : 0);
        double chance = chance(size);
        // Errors of f32 sums can all lean one way, on data whose terms are alike.
        double leaning = rounding * output.weight + chance;
        List<String> objections = new ArrayList<>();
        object(
                objections,
                "results are too large",
                output.outward,
                most(peer -> outward(peer, 1)) * output.outwardWeight + leaning);
        object(
                objections,
                "results are too small",
                -output.outward,
                most(peer -> outward(peer, -1)) * output.outwardWeight + leaning);
        object(
                objections,
                "errors are " + (output.signed > 0 ? "positive" : "negative"),
                Math.abs(output.signed),
                most(this::signed) * output.weight + leaning);
        object(objections, errors, output.absolute, size * output.weight + chance);
        return peers.isEmpty() ? List.of() : objections;
    }

    /** The sum of squared errors that the coarsest peer would have in this output. */
    double coarsest() {
        return output.weightSquared
                * most(peer -> (peer.isChip() ? 1 : peer.slack() * peer.slack())
                        * peer.errors().squared
                        / peer.errors().weightSquared);
    }

    private static void object(List<String> objections, String what, double found, double limit) {
        if (found > limit) {
            objections.add(String.format(
                    Locale.ROOT,
                    "over the whole output, %s: %,.1f times what a right kernel may show",
                    what,
                    found / limit));
        }
    }

    private double most(ToDoubleFunction<Peer> figure) {
        return peers.stream().mapToDouble(figure).reduce(0, Math::max);
    }

    private double doubt(double squares) {
        return STANDARD_ERRORS * Math.sqrt(squares * peerCopies);
    }

    private double size(Peer peer) {
        return peer.slack() * (peer.errors().absolute + doubt(peer.errors().squared)) / peer.errors().weight;
    }

    private double signed(Peer peer) {
        return peer.slack() * (Math.abs(peer.errors().signed) + doubt(peer.errors().squared)) / peer.errors().weight;
    }

    private double outward(Peer peer, int direction) {
        Tally errors = peer.errors();
        return errors.outwardWeight == 0
                ? 0
                : peer.slack() * (direction * errors.outward + doubt(errors.outwardSquared)) / errors.outwardWeight;
    }

    /** How much of a chip's error the output may have, going by how far it has shrunk. Noise alone gets none of it. */
    private double shareOfItsCutting(Peer peer, double rounding) {
        double shrinks = -outward(peer, 1) / peer.slack();
        if (shrinks <= 0 || output.outwardWeight == 0) {
            return 1;
        }
        double shrunk = -output.outward + bernstein(output.outwardSquared, output.largestStep);
        return Math.clamp(ERRORS_FOR_GAIN * (shrunk / output.outwardWeight + rounding) / shrinks, 0, 1);
    }

    /** How far a sum over the output can stray from its mean, if errors have this mean size. */
    private double chance(double size) {
        // Twice the size covers the root mean square, and twelve times covers the largest error.
        return bernstein(
                2 * size * output.stepVariance + 4 * size * size * output.weightSquared,
                output.largestStep + 12 * size);
    }

    private double bernstein(double variance, double largestTerm) {
        double third = copies * largestTerm * LOG_ODDS / 3;
        return third + Math.sqrt(third * third + 2 * copies * variance * LOG_ODDS);
    }
}
