package dev.fewbits.models.analysis;

import dev.fewbits.noise.Distribution;
import dev.fewbits.noise.NoiseModel;
import dev.fewbits.noise.TailFit;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Optional;

/**
 * The SQNRs expected of one tensor, in the order of the schemes.
 *
 * @param fittedDb for independent values from the fitted distribution
 * @param gaussianDb for Gaussian values of the same power, which is what the tensor would get without its outliers
 */
public record Prediction(Distribution fit, List<Double> fittedDb, List<Double> gaussianDb) {
    /** Empty for a tensor that is all zeros or not finite. */
    static Optional<Prediction> of(Tensor values, List<Scheme> schemes) {
        return TailFit.of(values).map(fit -> {
            NoiseModel gaussian =
                    NoiseModel.of(Distribution.gaussian(fit.distribution().deviation()));
            return new Prediction(
                    fit.distribution(),
                    expected(fit.model(), schemes, values.shape()),
                    expected(gaussian, schemes, values.shape()));
        });
    }

    private static List<Double> expected(NoiseModel model, List<Scheme> schemes, long[] shape) {
        return schemes.stream().map(scheme -> model.sqnrDb(scheme, shape)).toList();
    }
}
