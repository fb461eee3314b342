package dev.fewbits.hip.internal.kernels;

import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.Codebook;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.hip.internal.runtime.Program;
import dev.fewbits.internal.Shapes;
import dev.fewbits.quant.BlockGrid;
import dev.fewbits.quant.Scales;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.util.List;
import java.util.Optional;

/** The forms of an elementwise kernel, fastest first. */
enum Tier {
    /** As {@link #RUNS}, rounding by the chip's own FP8 conversion. */
    CONVERTING("fp8-instruction"),
    /** Compiled for its formats, and working on runs of sixteen elements. */
    RUNS("runs"),
    /** Any format and shape. */
    PORTABLE("portable");

    static final int RUN = 16;

    static final List<Format> WIDE = List.of(Formats.F32, Formats.BF16, Formats.F16);

    private final String label;

    Tier(String label) {
        this.label = label;
    }

    /** Why runs cannot move between these wide values and codes in the narrow format. */
    Optional<String> refusal(Architecture architecture, Format wide, Format narrow, long size) {
        if (this == CONVERTING && !fp8Of(architecture).contains(narrow)) {
            return Optional.of(architecture + " has no conversion to " + narrow);
        }
        if (!WIDE.contains(wide)) {
            return Optional.of("the values are " + wide + ", not one of " + WIDE);
        }
        if (!isNarrow(narrow)) {
            return Optional.of(narrow + " is no integer or signed float with a mantissa, of up to 8 bits");
        }
        if (size % RUN != 0) {
            return Optional.of(size + " elements are not a multiple of " + RUN);
        }
        return Optional.empty();
    }

    /** Why a row, or the blocks in it, cannot be cut into runs. */
    static Optional<String> misfit(Tensor tensor, BlockGrid grid, Optional<Scales> scales) {
        if (scales.flatMap(Scales::groupIndex).isPresent()) {
            return Optional.of("there is a group index");
        }
        if (tensor.columns() % RUN != 0 || grid.blockColumns() % RUN != 0) {
            return Optional.of("rows of " + tensor.columns() + " in blocks of " + grid.blockColumns()
                    + " are not multiples of " + RUN);
        }
        return Optional.empty();
    }

    // What encodeInRange of format.h and the division in quantize_runs.hip need.
    private static boolean isNarrow(Format format) {
        return format.bits() <= Byte.SIZE
                && !(format instanceof Codebook)
                && (!(format instanceof FloatFormat floats)
                        || (floats.mantissaBits() > 0 && floats.bias() >= 0 && floats.bias() <= 24));
    }

    /** The chip's E4M3 and E5M2, if it has them. */
    static List<Format> fp8Of(Architecture architecture) {
        return architecture
                .fp8()
                .map(flavour -> flavour == Architecture.Fp8.FNUZ
                        ? List.<Format>of(Formats.E4M3FNUZ, Formats.E5M2FNUZ)
                        : List.<Format>of(Formats.E4M3FN, Formats.E5M2))
                .orElse(List.of());
    }

    Program program(String file, Format narrow) {
        return Program.of(file)
                .with("SPECIALIZED", 1)
                .with("CONVERTS_FP8", this == CONVERTING ? ((FloatFormat) narrow).exponentBits() : 0);
    }

    /** A program that includes fixed_rule.h. */
    Program program(String file, Scheme scheme, Format wide, long[] shape) {
        return program(file, scheme.format())
                .with("RULE", Rules.of(scheme, wide))
                .with("VALUES", KernelArguments.format(wide))
                .with("RUNS_PER_BLOCK", runsPerBlock(scheme, shape));
    }

    /** As RUNS_PER_BLOCK in fixed_rule.h. Above zero it is a power of two, and a wave of 32 holds whole blocks. */
    static int runsPerBlock(Scheme scheme, long[] shape) {
        BlockGrid grid = scheme.grid(shape);
        if (Shapes.size(grid.shape()) == 1) {
            return 0;
        }
        long runs = grid.blockColumns() / RUN;
        boolean regular = grid.blockRows() == 1 && Shapes.columns(shape) % grid.blockColumns() == 0;
        return regular && runs <= 32 && Long.bitCount(runs) == 1 ? (int) runs : -1;
    }

    @Override
    public String toString() {
        return label;
    }
}
