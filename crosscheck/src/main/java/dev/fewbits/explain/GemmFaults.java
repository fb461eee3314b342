package dev.fewbits.explain;

import dev.fewbits.explain.Variants.Variant;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** The faults of a GEMM kernel, each with the unit that lists its forms. */
final class GemmFaults {
    private static final Map<Fault, Consumer<Variants>> UNITS = new EnumMap<>(Fault.class);

    static {
        UNITS.put(Fault.DEAD_TILES, StoreFaults::deadTiles);
        UNITS.put(Fault.FNUZ_OCP_MIXUP, CodeFaults::fnuzOcpMixup);
        UNITS.put(Fault.BYTE_80, CodeFaults::byte80);
        UNITS.put(Fault.E8M0_BIAS, ScaleValueFaults::e8m0Bias);
        UNITS.put(Fault.E8M0_BYTE_ZERO, ScaleValueFaults::e8m0ByteZero);
        UNITS.put(Fault.SCALE_SKIPPED, ScaleValueFaults::skipped);
        UNITS.put(Fault.SCALE_INVERTED, ScaleValueFaults::inverted);
        UNITS.put(Fault.SCALE_APPLIED_TWICE, ScaleValueFaults::appliedTwice);
        UNITS.put(Fault.FUSED_SCALE_SHARED, ScaleValueFaults::shared);
        UNITS.put(Fault.SCALES_TRANSPOSED, ScaleIndexFaults::transposed);
        UNITS.put(Fault.SCALES_SWIZZLED, ScaleIndexFaults::swizzled);
        UNITS.put(Fault.SCALE_STRIDE, ScaleIndexFaults::stride);
        UNITS.put(Fault.SCALE_BLOCK_SIZE, ScaleIndexFaults::blockSize);
        UNITS.put(Fault.K_TAIL_DROPPED, LoopFaults::tailDropped);
        UNITS.put(Fault.K_BLOCK_DROPPED, LoopFaults::blockDropped);
        UNITS.put(Fault.K_TAIL_REPEATED, LoopFaults::tailRepeated);
        UNITS.put(Fault.PADDING_READ, LoopFaults::paddingRead);
        UNITS.put(Fault.NIBBLE_ORDER, AddressFaults::nibbleOrder);
        UNITS.put(Fault.ZERO_POINT_OFF_BY_ONE, CodeFaults::zeroPointOffByOne);
        UNITS.put(Fault.ZERO_POINT_WRAP, CodeFaults::zeroPointWrap);
        UNITS.put(Fault.SIGNEDNESS, CodeFaults::signedness);
        UNITS.put(Fault.SUBNORMALS_FLUSHED, CodeFaults::subnormalsFlushed);
        UNITS.put(Fault.OPERAND_TRANSPOSED, AddressFaults::operandTransposed);
        UNITS.put(Fault.ADDEND_DROPPED, SumFaults::addendDropped);
        UNITS.put(Fault.FRAGMENT_LAYOUT, StoreFaults::fragmentLayout);
        UNITS.put(Fault.OFFSET_OVERFLOW, variants -> AddressFaults.offsetOverflow(variants, Integer.SIZE));
        UNITS.put(Fault.TRUNCATION, SumFaults::truncation);
        UNITS.put(Fault.DOUBLE_ROUNDING, SumFaults::doubleRounding);
        UNITS.put(Fault.NARROW_ACCUMULATOR, SumFaults::narrowAccumulator);
        UNITS.put(Fault.TIE_RULE, SumFaults::tieRule);
    }

    private GemmFaults() {}

    static List<Variant> variants(Dump dump, Set<Fault> faults) {
        return UNITS.entrySet().stream()
                .filter(unit -> faults.contains(unit.getKey()))
                .flatMap(unit -> {
                    Variants variants = new Variants(unit.getKey(), dump);
                    unit.getValue().accept(variants);
                    return variants.list().stream();
                })
                .toList();
    }
}
