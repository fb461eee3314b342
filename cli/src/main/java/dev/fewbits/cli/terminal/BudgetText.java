package dev.fewbits.cli.terminal;

import dev.fewbits.models.Plan;
import dev.fewbits.models.analysis.Budget;
import dev.fewbits.models.analysis.Harm;
import dev.fewbits.sqnr.Allocation;
import java.util.LinkedHashMap;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A {@link Budget} as text and as JSON. */
public record BudgetText(Budget budget) {
    /** What the plan achieves. */
    public String describe() {
        return "Within " + Numbers.exact(budget.limit()) + " bits per weight, the plan takes "
                + Numbers.fixed(budget.bitsPerWeight()) + " and gives "
                + (budget.harm().measure() == Harm.Measure.SENSITIVITY
                        ? "an estimated KL of " + Numbers.brief(budget.error())
                        : "the weights "
                                + Numbers.fixed(budget.overall().errors().sqnrDb()) + " dB")
                + ". The whole model becomes " + Numbers.bytes(budget.modelBytes()) + ". "
                + budget.bestSingle()
                        .map(single -> "The plan's " + budget.harm().measure().phrase() + " is "
                                + Numbers.percent(single.error() == 0 ? 1 : budget.error() / single.error())
                                + " of that of " + nameOf(single) + ", the best single scheme that fits.")
                        .orElse("No single scheme fits.");
    }

    private String nameOf(Allocation uniform) {
        return budget.analysis().names().get(uniform.choices().getFirst());
    }

    /** How much each scheme is used. */
    public Table uses() {
        Table table = new Table("scheme", ">tensors", ">weights");
        budget.analysis().names().stream().distinct().forEach(scheme -> {
            LongSummaryStatistics sizes = budget.planned().stream()
                    .filter(row -> budget.choice(row).equals(Optional.of(scheme)))
                    .mapToLong(row -> row.entry().size())
                    .summaryStatistics();
            if (sizes.getCount() > 0) {
                table.row(scheme, Numbers.grouped(sizes.getCount()), Numbers.grouped(sizes.getSum()));
            }
        });
        return table;
    }

    /** What {@link Plan} reads, and the figures. */
    public Map<String, @Nullable Object> json() {
        Map<String, String> tensors = new LinkedHashMap<>();
        budget.planned()
                .forEach(row -> tensors.put(row.name(), budget.choice(row).orElseThrow()));
        return Json.object(
                "version", Plan.VERSION,
                "budget", budget.limit(),
                "bits_per_weight", budget.bitsPerWeight(),
                "sqnr_db", budget.overall().errors().sqnrDb(),
                "model_bytes", budget.modelBytes(),
                "error_measure", budget.harm().measure().phrase(),
                "total_error", budget.error(),
                "best_single",
                        budget.bestSingle()
                                .map(single -> Json.object(
                                        "scheme",
                                        nameOf(single),
                                        "bits_per_weight",
                                        single.bitsPerWeight(),
                                        "total_error",
                                        single.error())),
                "tensors", tensors,
                "transposed",
                        tensors.keySet().stream()
                                .filter(budget.plan().transposed().orElseThrow()::contains));
    }
}
