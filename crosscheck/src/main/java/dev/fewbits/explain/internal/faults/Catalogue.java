package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.faults.Variants.Variant;
import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.internal.judge.Dump;
import dev.fewbits.internal.judge.Replay;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** Every known fault. */
public final class Catalogue {
    public static final KnownFault GROUP_OFFSETS = new GroupOffsets();
    public static final KnownFault DEAD_TILES = new DeadTiles();
    private static final KnownFault K_TAIL_DROPPED = new KTailDropped();
    public static final KnownFault OFFSET_OVERFLOW = new OffsetOverflow();
    public static final KnownFault DOUBLE_ROUNDING = new DoubleRounding();
    public static final KnownFault TIE_RULE = new TieRule();
    public static final KnownFault ZERO_BLOCK = new ZeroBlock();

    /** In the order in which causes are reported. */
    public static final List<KnownFault> ALL = List.of(
            DEAD_TILES,
            new FnuzOcpMixup(),
            new Byte80(),
            new E8m0Bias(),
            new E8m0ByteZero(),
            new ScaleSkipped(),
            new ScaleInverted(),
            new ScaleAppliedTwice(),
            new FusedScaleShared(),
            new ScalesTransposed(),
            new ScalesSwizzled(),
            new ScaleStride(),
            new ScaleBlockSize(),
            K_TAIL_DROPPED,
            new KBlockDropped(),
            new KTailRepeated(),
            new SplitKOverlap(),
            new PaddingRead(),
            new NibbleOrder(),
            new ZeroPointOffByOne(),
            new ZeroPointWrap(),
            new Signedness(),
            new SubnormalsFlushed(),
            new OperandTransposed(),
            new WeightsShuffled(),
            new ExpertScale(),
            new ExpertWeights(),
            GROUP_OFFSETS,
            new AddendDropped(),
            new FragmentLayout(),
            OFFSET_OVERFLOW,
            new Truncation(),
            DOUBLE_ROUNDING,
            new NarrowAccumulator(),
            TIE_RULE,
            new UnsaturatedCast(),
            ZERO_BLOCK,
            new WrongMax(),
            new MxScaleRule(),
            new LateScaleRounding());

    private Catalogue() {}

    /** The forms that these faults can take in a GEMM. */
    public static List<Variant> variants(Dump dump, Collection<KnownFault> faults) {
        return ALL.stream()
                .filter(faults::contains)
                .flatMap(fault -> {
                    Variants variants = new Variants(fault, dump);
                    fault.inGemm(variants);
                    return variants.list().stream();
                })
                .toList();
    }

    /** The tails of K, of any length, whose loss brings a replay with another fault closest to the output. */
    public static List<Variant> droppedTails(Dump dump, Replay replay) {
        Variants tails = new Variants(K_TAIL_DROPPED, dump);
        KTailDropped.fittedTailDropped(tails, replay);
        return tails.list();
    }

    /** The forms that all faults can take in a quantizer. */
    public static List<Form> forms(QuantizerDump dump) {
        List<Form> forms = new ArrayList<>();
        ALL.forEach(fault -> fault.inQuantizer(dump, (detail, change) -> forms.add(new Form(fault, detail, change))));
        return forms;
    }
}
