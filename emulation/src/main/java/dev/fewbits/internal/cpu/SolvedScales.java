package dev.fewbits.internal.cpu;

import dev.fewbits.formats.Overflow;
import dev.fewbits.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * Scales found from the data.
 *
 * @param multipliers where to store them, flattened, if they are kept
 */
record SolvedScales(
        Scan scan,
        ScaleSolver solver,
        @Nullable ScaleSearch search,
        @Nullable Tensor multipliers,
        @Nullable Tensor zeroPoints)
        implements ScaleSource {
    @Override
    public void finish(Band band, Workspace workspace) {
        if (solver.resolved.rule.percentile() < 100) {
            Percentiles.narrow(scan.source(), solver.resolved.rule.percentile(), scan.signed(), band, workspace);
        }
        if (search != null) {
            search.solve(band, workspace);
        } else {
            workspace.kernels.solve(solver, workspace.band);
        }
        if (multipliers != null) {
            workspace.kernels.writeCodes(workspace.band.codes, multipliers, band.scaleTile());
        }
        if (zeroPoints != null) {
            workspace.kernels.writeValues(workspace.band.zero, Overflow.SATURATE_FINITE, zeroPoints, band.scaleTile());
        }
    }
}
