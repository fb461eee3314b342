package dev.fewbits.internal.cpu;

import dev.fewbits.formats.Overflow;
import dev.fewbits.quant.ScaleRule.Method;
import dev.fewbits.quant.ScaleRule.ZeroPoint;
import dev.fewbits.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * Scales found from the data.
 *
 * @param multipliers where to store them, flattened, if they are kept
 */
record SolvedScales(
        Tensor source,
        ScaleSolver solver,
        ScaleSearch search,
        @Nullable Tensor multipliers,
        @Nullable Tensor zeroPoints)
        implements ScaleSource {
    @Override
    public boolean scans() {
        return true;
    }

    private boolean signed() {
        return solver.resolved.rule.zeroPoint() != ZeroPoint.NONE;
    }

    @Override
    public void startScan(Workspace workspace) {
        workspace.band.clearRanges(signed());
    }

    @Override
    public void scan(Tile tile, Workspace workspace) {
        workspace.kernels.scan(workspace.values(source, tile), tile, signed(), workspace.band);
    }

    @Override
    public void finish(Band band, Workspace workspace) {
        if (solver.resolved.rule.percentile() < 100) {
            Percentiles.narrow(source, solver.resolved.rule.percentile(), signed(), band, workspace);
        }
        if (solver.resolved.rule.method() == Method.MSE) {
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
