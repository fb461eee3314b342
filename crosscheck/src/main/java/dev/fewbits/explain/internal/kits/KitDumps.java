package dev.fewbits.explain.internal.kits;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.OpenTensor;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.quant.QuantizedTensor;
import dev.fewbits.quant.Scales;
import dev.fewbits.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds a kernel's results by name: in one file of named tensors, or as files in a folder. */
public final class KitDumps implements AutoCloseable {
    private final Path place;
    private final List<Checkpoint> open = new ArrayList<>();

    public KitDumps(Path place) {
        this.place = place;
    }

    /** The result of this name, which must have the shape of {@code like} and, if it is raw or integers, its format. */
    public Tensor tensor(String name, Tensor like) {
        Entry entry = entry(name, like);
        Format stored = entry.format().orElse(null);
        if (stored instanceof FloatFormat && stored.bits() > Byte.SIZE) {
            return entry.tensor();
        }
        if (stored instanceof FloatFormat && !stored.equals(like.format())) {
            throw new BadInputException(
                    "'" + name + "' in " + place + " holds " + stored + ", but the kit expects " + like.format());
        }
        return entry.codes(like.format());
    }

    public QuantizedTensor quantized(String name, QuantizedTensor like) {
        Entry entry = entry(name, like.codes());
        if (entry.isQuantized()) {
            QuantizedTensor stored = entry.quantized();
            return QuantizedTensor.of(like.scheme(), stored.codes(), stored.scales());
        }
        Scales scales = Scales.of(tensor(name + "_scale", like.scales().multipliers()));
        if (like.scales().zeroPoints().isPresent()) {
            scales = scales.withZeroPoints(
                    tensor(name + "_zero_point", like.scales().zeroPoints().get()));
        }
        if (like.scales().tensorScale().isPresent()) {
            scales = scales.withTensorScale((float)
                    tensor(name + "_tensor_scale", Tensor.of(new float[1])).get(0));
        }
        return QuantizedTensor.of(like.scheme(), tensor(name, like.codes()), scales);
    }

    private Entry entry(String name, Tensor like) {
        if (!Files.isDirectory(place)) {
            return opened(Sources.open(place)).entry(name);
        }
        List<Path> files = Stream.of(".bin", ".npy", ".safetensors")
                .map(suffix -> place.resolve(name + suffix))
                .filter(Files::exists)
                .toList();
        if (files.size() != 1) {
            throw new BadInputException(place + " must hold one of " + name + ".bin, " + name + ".npy and " + name
                    + ".safetensors, but has " + files.size()
                    + ": write one result for each case that is to be checked");
        }
        String source = files.getFirst().toString();
        String shape = Arrays.stream(like.shape()).mapToObj(Long::toString).collect(Collectors.joining("x"));
        OpenTensor tensor = Sources.openTensor(
                source.endsWith(".bin") ? source + "::" + like.format() + "/shape=" + shape : source);
        opened(tensor.checkpoint());
        return tensor.entry();
    }

    private Checkpoint opened(Checkpoint checkpoint) {
        open.add(checkpoint);
        return checkpoint;
    }

    @Override
    public void close() {
        open.forEach(Checkpoint::close);
    }
}
