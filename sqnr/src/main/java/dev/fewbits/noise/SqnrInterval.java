package dev.fewbits.noise;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Shapes;
import dev.fewbits.sqnr.ErrorStats;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.math3.distribution.TDistribution;
import org.apache.commons.math3.stat.descriptive.SummaryStatistics;

/**
 * A measured SQNR with a confidence interval for that of the source which the data was drawn from. The interval is
 * Student's, from the delta method for the logarithm of a ratio of sums. An SQNR that is not finite is its own bounds.
 */
public record SqnrInterval(double lowDb, double sqnrDb, double highDb) {
    private static final int PIECES = 32;

    /**
     * From two or more independent pieces of like size, such as batches.
     *
     * @param confidence such as 0.95
     */
    public static SqnrInterval of(List<ErrorStats> pieces, double confidence) {
        if (!(confidence > 0 && confidence < 1)) {
            throw new BadInputException("a confidence lies between 0 and 1, as 0.95 does, unlike " + confidence);
        }
        if (pieces.size() < 2) {
            throw new BadInputException("an interval needs two or more rows or batches, not " + pieces.size());
        }
        ErrorStats all = pieces.stream().reduce(ErrorStats.EMPTY, ErrorStats::merge);
        double db = all.sqnrDb();
        if (!Double.isFinite(db)) {
            return new SqnrInterval(db, db, db);
        }
        SummaryStatistics influence = new SummaryStatistics();
        for (ErrorStats piece : pieces) {
            influence.addValue(piece.sums().signal() / all.sums().signal()
                    - piece.sums().noise() / all.sums().noise());
        }
        double error = 10 / StrictMath.log(10) * Math.sqrt(pieces.size() * influence.getVariance());
        double reach = error * new TDistribution(pieces.size() - 1).inverseCumulativeProbability((1 + confidence) / 2);
        return new SqnrInterval(db - reach, db, db + reach);
    }

    /**
     * With up to 32 runs of neighbouring rows as the pieces, which allows for rows that resemble their neighbours. A
     * single row is cut into runs of values.
     */
    public static SqnrInterval between(Tensor reference, Tensor test, double confidence) {
        Shapes.requireEqual(reference.shape(), test.shape());
        long columns = reference.rows() == 1 ? 1 : reference.columns();
        long rows = reference.rows() == 1 ? reference.size() : reference.rows();
        long count = Math.min(rows, PIECES);
        List<ErrorStats> pieces = new ArrayList<>();
        for (long piece = 0; piece < count; piece++) {
            long from = rows * piece / count;
            long to = rows * (piece + 1) / count;
            pieces.add(ErrorStats.between(
                    reference.reshape(rows, columns).slice(0, from, to),
                    test.reshape(rows, columns).slice(0, from, to)));
        }
        return of(pieces, confidence);
    }
}
