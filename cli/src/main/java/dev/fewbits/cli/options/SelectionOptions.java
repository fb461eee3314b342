package dev.fewbits.cli.options;

import dev.fewbits.models.TensorFilter;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;

/** The options that say which tensors to take, and which of them are stored as [in, out]. */
public final class SelectionOptions {
    @Option(
            names = "--include",
            paramLabel = "PATTERN",
            description =
                    "Take only tensors that match: a part of the name, a glob such as '*.mlp.*', re:REGEX, or a role"
                            + " such as role:embedding. Embeddings, heads, routers and towers are quantized only if a pattern"
                            + " singles them out. Repeatable.")
    private List<String> included = new ArrayList<>();

    @Option(names = "--exclude", paramLabel = "PATTERN", description = "Leave out tensors that match. Repeatable.")
    private List<String> excluded = new ArrayList<>();

    @Option(
            names = "--in-out",
            paramLabel = "WHICH",
            description = "The weights stored as [in, out], whose blocks run down the columns: auto (the default, which"
                    + " finds GPT-2's and stacked experts), none, or a PATTERN.")
    private String inOut = "auto";

    public TensorFilter filter() {
        return new TensorFilter(included, excluded, inOut);
    }
}
