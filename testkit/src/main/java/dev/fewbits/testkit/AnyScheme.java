package dev.fewbits.testkit;

import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;

/** Arbitrary schemes, each of which turns finite input into finite values. Peer presets are left out: some do not. */
public final class AnyScheme {
    private AnyScheme() {}

    /** Every kind, with blocks small enough that a small tensor has several. They shrink toward per-tensor. */
    public static Arbitrary<Granularity> granularities() {
        Arbitrary<Integer> sizes = Arbitraries.integers().between(1, 40);
        return Arbitraries.oneOf(
                Arbitraries.of(Granularity.TENSOR, Granularity.ROW, Granularity.COLUMN),
                sizes.map(Granularity::group),
                sizes.map(size -> Granularity.group(size).transposed()),
                Combinators.combine(Arbitraries.integers().between(1, 8), sizes).as(Granularity::block));
    }

    /** The MX schemes and NVFP4. They shrink toward mxfp8. */
    public static Arbitrary<Scheme> named() {
        return Arbitraries.of(Scheme.named().stream()
                .filter(scheme -> scheme.scaleRule().quirks() == ScaleRule.Quirks.NONE)
                .toList());
    }

    /** Schemes with the given signed elements, under any scale rule and rounding. They shrink toward no options. */
    public static Arbitrary<Scheme> of(Arbitrary<? extends Format> elements) {
        return Combinators.combine(
                        elements,
                        granularities(),
                        Arbitraries.of(List.of(
                                "",
                                "/scale=floor",
                                "/scale=rceil",
                                "/scale=even",
                                "/scale-format=bf16",
                                "/asym",
                                "/zero=float")),
                        Arbitraries.of(
                                List.of("", "/round=nearest-away", "/round=toward-zero", "/round=stochastic/seed=1")))
                .filter((format, blocks, rule, rounding) -> takesZeroPoint(format)
                        || !List.of("/asym", "/zero=float").contains(rule))
                .filter((format, blocks, rule, rounding) ->
                        !(format instanceof Codebook) || !rule.equals("/scale=even"))
                .as((format, blocks, rule, rounding) -> Scheme.parse(format + "/" + blocks + rule + rounding));
    }

    private static boolean takesZeroPoint(Format format) {
        return format instanceof IntFormat integers && integers.fractionBits() == 0;
    }

    /** Any of the others, over {@link AnyFormat#any()}. */
    public static Arbitrary<Scheme> any() {
        return Arbitraries.oneOf(of(AnyFormat.any()), named());
    }
}
