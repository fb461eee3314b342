package dev.fewbits.testing;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Definitions of matrix units that nobody has built. */
public final class RandomModels {
    private RandomModels() {}

    /** One for an instruction of {@code k} products. */
    public static String draw(Random random, int k) {
        int places = Integer.numberOfTrailingZeros(k);
        int stepPlaces = random.nextInt(1, places + 1);
        List<Integer> order = new ArrayList<>(
                IntStream.range(0, places).mapToObj(bit -> 1 << bit).toList());
        if (random.nextBoolean()) {
            Collections.shuffle(order, random);
        }
        String sum = oneOf(random, "direct", "direct", "direct", "grouped", "grouped", "merged", "merged", "pairwise");
        String common = "matrix/sum=" + sum + "/step=" + (1 << stepPlaces) + "/k-order="
                + order.stream().map(String::valueOf).collect(Collectors.joining("."))
                + oneOf(random, "", "", "/flush=f32", "/flush=all")
                + oneOf(random, "", "/overflow=product")
                + oneOf(random, "", "/nan=ffc00000", "/nan=7fc00000.ffc00001");
        if (sum.equals("pairwise")) {
            return common;
        }
        int bits = random.nextInt(12, 29);
        int accumulatorBits = bits + (random.nextBoolean() ? 0 : random.nextInt(9));
        boolean direct = sum.equals("direct");
        return common + "/bits=" + bits + "/c-bits=" + accumulatorBits
                + (direct ? "" : "/group=" + (1 << random.nextInt(1, stepPlaces + 1)))
                + (direct ? "" : oneOf(random, "", "", "", "/group-bits=" + (bits - 3)))
                + oneOf(random, "", "/cut=down", direct ? "/cut=complement" : "")
                + oneOf(random, "", "/join=down", "/join=down/drop=" + random.nextInt(3))
                + oneOf(random, "", "/round=zero", accumulatorBits > 25 ? "/sum-bits=" + (accumulatorBits - 1) : "")
                + oneOf(random, "", "", "/result=" + Math.min(bits, 23))
                + oneOf(random, "", "/lowest=-" + random.nextInt(127, 140));
    }

    private static String oneOf(Random random, String... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
