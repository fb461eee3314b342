package dev.fewbits.explain;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;

/** The faults of a quantization kernel, each with the unit that lists its forms. */
final class QuantizerFaults {
    record Form(Fault fault, String detail, UnaryOperator<QuantizerReplay> change) {}

    /** Takes the forms of one fault. */
    interface Forms {
        void add(String detail, UnaryOperator<QuantizerReplay> change);

        default void encoding(String detail, UnaryOperator<Encoding> change) {
            add(detail, replay -> replay.withEncoding(change));
        }
    }

    private static final Map<Fault, BiConsumer<QuantizerDump, Forms>> UNITS = new EnumMap<>(Fault.class);

    static {
        UNITS.put(Fault.DEAD_TILES, EncodingFaults::deadTiles);
        UNITS.put(Fault.FNUZ_OCP_MIXUP, EncodingFaults::fnuzOcpMixup);
        UNITS.put(Fault.BYTE_80, EncodingFaults::byte80);
        UNITS.put(Fault.E8M0_BIAS, ScaleFindingFaults::e8m0Bias);
        UNITS.put(Fault.E8M0_BYTE_ZERO, ScaleFindingFaults::e8m0ByteZero);
        UNITS.put(Fault.SCALE_SKIPPED, ScaleFindingFaults::skipped);
        UNITS.put(Fault.SCALE_INVERTED, ScaleFindingFaults::inverted);
        UNITS.put(Fault.SCALES_TRANSPOSED, ScaleFindingFaults::transposed);
        UNITS.put(Fault.SCALES_SWIZZLED, ScaleFindingFaults::swizzled);
        UNITS.put(Fault.NIBBLE_ORDER, EncodingFaults::nibbleOrder);
        UNITS.put(Fault.ZERO_POINT_OFF_BY_ONE, ScaleFindingFaults::zeroPointOffByOne);
        UNITS.put(Fault.SIGNEDNESS, EncodingFaults::signedness);
        UNITS.put(Fault.SUBNORMALS_FLUSHED, EncodingFaults::subnormalsFlushed);
        UNITS.put(Fault.TRUNCATION, EncodingFaults::truncation);
        UNITS.put(Fault.DOUBLE_ROUNDING, EncodingFaults::doubleRounding);
        UNITS.put(Fault.TIE_RULE, EncodingFaults::tieRule);
        UNITS.put(Fault.UNSATURATED_CAST, EncodingFaults::unsaturatedCast);
        UNITS.put(Fault.ZERO_BLOCK, EncodingFaults::zeroBlock);
        UNITS.put(Fault.WRONG_MAX, ScaleFindingFaults::wrongMax);
        UNITS.put(Fault.MX_SCALE_RULE, ScaleFindingFaults::mxScaleRule);
    }

    private QuantizerFaults() {}

    static List<Form> forms(QuantizerDump dump) {
        List<Form> forms = new ArrayList<>();
        UNITS.forEach(
                (fault, unit) -> unit.accept(dump, (detail, change) -> forms.add(new Form(fault, detail, change))));
        return forms;
    }
}
