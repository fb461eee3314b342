package dev.fewbits.checkpoints.internal.export;

import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.checkpoints.internal.writers.LayoutWriter;
import dev.fewbits.checkpoints.model.InputAxis;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.Scratch;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scheme;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A tensor that is quantized already. An export keeps its values exactly, or refuses it.
 *
 * @param scheme as it applies to [out, in]
 */
public record GivenCodes(
        Weight weight, Scheme scheme, Function<SegmentAllocator, QuantizedTensor> loader, LayoutWriter writer) {

    /** Those that the caller brings, or else the weight's own, if there are any. */
    public static Optional<GivenCodes> of(Weight weight, @Nullable QuantizedTensor brought, Fitting fitting) {
        if (brought == null && !weight.isQuantized()) {
            return Optional.empty();
        }
        InputAxis axis = fitting.model().of(weight.name()).inputAxis();
        if (brought == null) {
            return Optional.of(new GivenCodes(
                    weight, axis.orient(weight.scheme().orElseThrow()), weight::quantized, fitting.writer()));
        }
        if (!Arrays.equals(brought.shape(), weight.shape())) {
            throw new BadInputException("the codes for '" + weight.name() + "' have the shape "
                    + Arrays.toString(brought.shape()) + ", and the tensor " + Arrays.toString(weight.shape()));
        }
        return Optional.of(new GivenCodes(weight, axis.orient(brought.scheme()), _ -> brought, fitting.writer()));
    }

    public void requireStorable() {
        if (!writer.stored(scheme).equals(scheme)) {
            throw refusal("the layout stores " + writer.stored(scheme) + ", whose values differ");
        }
        weight.parts().stream()
                .filter(part -> Names.partOf(part.name()).matches("(input|output|activation)_.*"))
                .findFirst()
                .ifPresent(part -> {
                    throw refusal("'" + part.name() + "' would be lost");
                });
        try (Scratch memory = new Scratch()) {
            if (scheme.granularity().toString().startsWith("group")
                    && loader.apply(memory).scales().groupIndex().isPresent()) {
                throw refusal(
                        "its columns are assigned to groups by an index, which loaders of this layout do not read");
            }
        }
    }

    private BadInputException refusal(String why) {
        return new BadInputException("cannot export '" + weight.name() + "' as the " + scheme + " that it is: " + why
                + ". Export from the original weights");
    }
}
