package dev.fewbits.checkpoints;

import dev.fewbits.checkpoints.internal.containers.Slot;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.checkpoints.internal.containers.TensorSink;
import dev.fewbits.checkpoints.internal.convert.Fp8Plan;
import dev.fewbits.checkpoints.internal.convert.Fp8Recoding;
import dev.fewbits.checkpoints.internal.convert.LostValues;
import dev.fewbits.checkpoints.internal.convert.Rescaling;
import dev.fewbits.checkpoints.internal.layouts.Weight;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Shapes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Moves an FP8 checkpoint between the OCP and FNUZ flavours. A byte means half as much in FNUZ, so the bytes stay and
 * the weight, input and cache scales double or halve; only negative zero and the NaNs change their codes.
 */
public final class Fp8Converter {
    /**
     * What a conversion did. If there is no loss, every code times its scale is exactly what it was.
     *
     * @param tensors the tensors of codes
     * @param scales the scales that were doubled or halved
     * @param negativeZeros the codes 0x80 that became 0x00
     * @param nans the NaN codes, which stay NaN
     */
    public record Result(long tensors, long codes, long scales, long negativeZeros, long nans, List<Loss> losses) {}

    /**
     * The codes or scales of one tensor that the other flavour cannot hold. Finite ones saturate, and infinities become NaN.
     *
     * @param index where the first of them is
     * @param value the first one, unscaled
     * @param became what it is now, in the same units
     */
    public record Loss(String tensor, long count, long index, double value, double became) {}

    /** Nothing was written, because some values cannot be kept. */
    public static final class LossException extends BadInputException {
        private static final long serialVersionUID = 1L;

        private final transient Result result;

        private LossException(Result result) {
            super("nothing was written, since the other flavour cannot hold "
                    + result.losses().getFirst().value() + " at index "
                    + result.losses().getFirst().index() + " of '"
                    + result.losses().getFirst().tensor()
                    + "': quantize the original to that flavour, or accept the loss");
            this.result = result;
        }

        /** What the conversion would do, with every loss. */
        public Result result() {
            return result;
        }
    }

    private final boolean stopsAtLoss;
    private final List<Loss> losses = new ArrayList<>();
    private long tensors;
    private long codes;
    private long scales;
    private long negativeZeros;
    private long nans;

    private Fp8Converter(boolean stopsAtLoss) {
        this.stopsAtLoss = stopsAtLoss;
    }

    /**
     * Converts a checkpoint, a quarter of a megabyte at a time, if every value can be kept.
     *
     * @throws LossException if one cannot; the destination is then as it was
     * @throws BadInputException if it has no FP8 weights, already has that flavour, or has FP8 codes without a scale
     */
    public static Result write(
            Checkpoint source, Architecture.Fp8 flavour, Destination destination, Progress progress) {
        try {
            return new Fp8Converter(true).run(source, flavour, writer -> writer.write(destination, progress));
        } catch (LossException first) {
            throw new LossException(dryRun(source, flavour, progress));
        }
    }

    /** As {@link #write}, but values that cannot be kept are changed, and listed in the result. */
    public static Result writeAcceptingLoss(
            Checkpoint source, Architecture.Fp8 flavour, Destination destination, Progress progress) {
        return new Fp8Converter(false).run(source, flavour, writer -> writer.write(destination, progress));
    }

    /** Does all that {@link #writeAcceptingLoss} does but the writing. */
    public static Result dryRun(Checkpoint source, Architecture.Fp8 flavour, Progress progress) {
        return new Fp8Converter(false).run(source, flavour, writer -> writer.dryRun(progress));
    }

    private Result result() {
        return new Result(tensors, codes, scales, negativeZeros, nans, List.copyOf(losses));
    }

    private Result run(Checkpoint source, Architecture.Fp8 flavour, Consumer<CheckpointWriter> writing) {
        if (source.isNarrowed()) {
            throw new BadInputException("a checkpoint is converted as a whole: name " + source.label() + " alone");
        }
        source.requireComplete();
        List<Weight> weights =
                source.entriesAsFound().stream().map(Entry::weight).toList();
        Fp8Plan plan = new Fp8Plan(source.contents(), source.convention(), weights, flavour);
        CheckpointWriter writer = new CheckpointWriter(source, source.contents().config);
        for (StoredTensor tensor : source.contents().tensors().values()) {
            Slot slot = plan.recoding(tensor.name())
                    .map(recoding -> Slot.of(tensor.name(), recoding.target(), tensor.shape()))
                    .orElse(tensor.slot());
            writer.plan(
                    tensor.file(), List.of(slot), plan.metadata(tensor.name()), sink -> convert(tensor, plan, sink));
        }
        writing.accept(writer);
        return result();
    }

    private void convert(StoredTensor tensor, Fp8Plan plan, TensorSink sink) throws IOException {
        Optional<Fp8Recoding> recoding = plan.recoding(tensor.name());
        Optional<Rescaling> rescaling = plan.rescaling(tensor.name());
        if (recoding.isPresent()) {
            Fp8Recoding.Counts counts = recoding.get().recode(tensor, sink);
            tensors++;
            codes += tensor.data().byteSize();
            negativeZeros += counts.negativeZeros();
            nans += counts.nans();
            counts.loss().ifPresent(this::record);
        } else if (rescaling.isPresent()) {
            scales += Shapes.size(tensor.shape());
            rescaling.get().writeTo(sink).ifPresent(this::record);
        } else {
            sink.append(tensor.name(), tensor.data());
        }
    }

    private void record(LostValues lost) {
        losses.add(new Loss(lost.tensor(), lost.count(), lost.index(), lost.value(), lost.became()));
        if (stopsAtLoss) {
            throw new LossException(result());
        }
    }
}
