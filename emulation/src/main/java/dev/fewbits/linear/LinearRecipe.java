package dev.fewbits.linear;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.quant.Granularity;
import dev.fewbits.quant.Scheme;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Which schemes a linear layer uses for its weights, activations and gradients, and how it sums. Immutable. */
public final class LinearRecipe {
    private final Scheme weights;
    private final @Nullable Scheme activations;
    private final @Nullable Scheme gradients;
    private final @Nullable Accumulator accumulator;
    private final int amaxHistory;

    private LinearRecipe(
            Scheme weights,
            @Nullable Scheme activations,
            @Nullable Scheme gradients,
            @Nullable Accumulator accumulator,
            int amaxHistory) {
        this.weights = weights;
        this.activations = activations;
        this.gradients = gradients;
        this.accumulator = accumulator;
        this.amaxHistory = amaxHistory;
        if (amaxHistory > 0) {
            if (activations == null || gradients == null) {
                throw new BadInputException("delayed scaling is for quantized activations, and this recipe has none");
            }
            DelayedScaling.requireUsable(activations);
            DelayedScaling.requireUsable(gradients);
        }
    }

    /** Quantized weights against activations and gradients as they come, such as {@code int4/group=128}. */
    public static LinearRecipe weightOnly(Scheme weights) {
        return new LinearRecipe(weights, null, null, null, 0);
    }

    /**
     * Activations quantized on every call. Gradients get the activations' scheme, in e5m2 over its whole range where
     * that has e4m3 elements.
     */
    public static LinearRecipe dynamic(Scheme activations, Scheme weights) {
        return new LinearRecipe(weights, activations, forGradients(activations), null, 0);
    }

    /** {@link #dynamic(Scheme, Scheme)} with one scheme on both sides, such as {@code e4m3fn/row}, {@code mxfp8} or {@code nvfp4}. */
    public static LinearRecipe dynamic(Scheme both) {
        return dynamic(both, both);
    }

    /** FP8 with activations in groups of 128 and weights in blocks of 128 × 128. */
    public static LinearRecipe fp8Blocks(FloatFormat format) {
        return dynamic(Scheme.parse(format + "/group=128"), Scheme.parse(format + "/block=128x128"));
    }

    /** int8 with a scale per token and per output channel, and exact sums. */
    public static LinearRecipe int8Dynamic() {
        return dynamic(Scheme.parse("int8/token"), Scheme.parse("int8/row"));
    }

    private static Scheme forGradients(Scheme activations) {
        Format format = activations.format();
        boolean isE4m3 = format.equals(Formats.E4M3FN) || format.equals(Formats.E4M3FNUZ);
        if (!isE4m3) {
            return activations;
        }
        String options =
                activations.definition().substring(format.name().length()).replaceFirst("/max=[^/]*", "");
        return Scheme.parse((format.equals(Formats.E4M3FN) ? Formats.E5M2 : Formats.E5M2FNUZ) + options);
    }

    public LinearRecipe withGradients(Scheme scheme) {
        return new LinearRecipe(weights, activations, scheme, accumulator, amaxHistory);
    }

    public LinearRecipe withAccumulator(Accumulator chosen) {
        return new LinearRecipe(weights, activations, gradients, chosen, amaxHistory);
    }

    /**
     * Scales activations and gradients by {@link DelayedScaling}, which needs {@link Granularity#TENSOR}. A layer with
     * this recipe has state: each call adds to its history.
     */
    public LinearRecipe withDelayedScaling(int historyLength) {
        DelayedScaling.requireLength(historyLength);
        return new LinearRecipe(weights, activations, gradients, accumulator, historyLength);
    }

    public Scheme weights() {
        return weights;
    }

    public Optional<Scheme> activations() {
        return Optional.ofNullable(activations);
    }

    public Optional<Scheme> gradients() {
        return Optional.ofNullable(gradients);
    }

    /** The stated accumulator; otherwise each GEMM takes its default. */
    public Optional<Accumulator> accumulator() {
        return Optional.ofNullable(accumulator);
    }

    int amaxHistory() {
        return amaxHistory;
    }

    @Override
    public String toString() {
        return "weights " + weights + (activations == null ? "" : ", activations " + activations)
                + (gradients == null ? "" : ", gradients " + gradients)
                + (accumulator == null ? "" : ", " + accumulator)
                + (amaxHistory == 0 ? "" : ", delayed over " + amaxHistory);
    }
}
