package dev.fewbits.hip.internal.kernels;

import dev.fewbits.chips.Architecture;
import dev.fewbits.hip.internal.runtime.CompileFailure;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.hip.internal.runtime.Settings;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What speaks against a kernel that fits its work but is not the portable one: a setting, the size, or a failed test. */
public final class Veto {
    // Below this, compiling a kernel for one scheme takes longer than it is likely ever to save.
    private static final int FEWEST_ELEMENTS = 1 << 14;

    private final Settings.Kernels allowed;
    private final @Nullable Supplier<Job> jobs;
    private final Map<Program, Optional<String>> verdicts = new HashMap<>();

    Veto(Settings.Kernels allowed, @Nullable Supplier<Job> jobs) {
        this.allowed = allowed;
        this.jobs = jobs;
    }

    /** Takes every test as passed. */
    public static Veto withoutDevice() {
        return new Veto(Settings.Kernels.AUTO, null);
    }

    <W> Optional<String> against(Kernel<W, ?> kernel, Architecture architecture, W work) {
        if (allowed == Settings.Kernels.PORTABLE) {
            return Optional.of("FEWBITS_GPU_KERNELS is portable");
        }
        long elements = kernel.specializedFor(work);
        if (allowed == Settings.Kernels.AUTO && elements < FEWEST_ELEMENTS) {
            return Optional.of(elements + " elements do not repay compiling it; " + FEWEST_ELEMENTS + " do");
        }
        return kernel.knownAnswer(architecture, work)
                .flatMap(test -> verdicts.computeIfAbsent(test.program(), program -> verdict(kernel.name(), test)));
    }

    private Optional<String> verdict(String kernel, KnownAnswer test) {
        if (jobs == null) {
            return Optional.empty();
        }
        try (Job job = jobs.get()) {
            Optional<String> fault = faultIn(test, job);
            fault.ifPresent(reason -> System.getLogger("dev.fewbits")
                    .log(
                            System.Logger.Level.ERROR,
                            "GPU kernel " + kernel + " is DISABLED on " + job.device + ", because " + reason
                                    + ". Another kernel does its work. Please report this, with:\n"
                                    + test.program().definitions()));
            return fault;
        }
    }

    private static Optional<String> faultIn(KnownAnswer test, Job job) {
        try {
            return test.run().apply(job).map(how -> "it failed its known-answer test: " + how);
        } catch (CompileFailure e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }
}
