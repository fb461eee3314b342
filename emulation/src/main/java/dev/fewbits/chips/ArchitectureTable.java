package dev.fewbits.chips;

import static dev.fewbits.chips.Inputs.ANY_INT4;
import static dev.fewbits.chips.Inputs.ANY_INT8;
import static dev.fewbits.chips.Inputs.BF16;
import static dev.fewbits.chips.Inputs.F16;
import static dev.fewbits.chips.Inputs.F8F6F4;
import static dev.fewbits.chips.Inputs.FNUZ;
import static dev.fewbits.chips.Inputs.FP4;
import static dev.fewbits.chips.Inputs.INT8;
import static dev.fewbits.chips.Inputs.OCP;
import static dev.fewbits.chips.Inputs.TF32;

import dev.fewbits.chips.Architecture.Fp8;
import dev.fewbits.formats.Format;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The rows of {@link Architecture}. */
final class ArchitectureTable {
    private static final Pattern AMD = Pattern.compile("gfx(9|[1-9]\\d)\\d\\p{XDigit}(-[a-z]+)?");
    private static final Pattern NVIDIA = Pattern.compile("sm_?([1-9]\\d{1,2})[af]?");

    private static final List<Fragment> HALVES = List.of(square(16, F16), square(16, BF16));
    private static final List<Fragment> CDNA2 = plus(HALVES, square(16, INT8));
    private static final List<Fragment> CDNA3 =
            plus(HALVES, square(32, INT8), square(32, FNUZ), new Fragment(32, 32, 16, FNUZ));
    private static final List<Fragment> CDNA4 = plus(
            HALVES,
            square(32, F16),
            square(32, BF16),
            square(32, INT8),
            square(64, INT8),
            square(32, OCP),
            new Fragment(32, 32, 16, OCP),
            new Fragment(16, 16, 128, F8F6F4, 32),
            new Fragment(32, 32, 64, F8F6F4, 32));
    private static final List<Fragment> RDNA3 = plus(HALVES, square(16, ANY_INT8), square(16, ANY_INT4));
    private static final List<Fragment> RDNA4 =
            plus(HALVES, square(16, ANY_INT8), square(32, ANY_INT4), square(16, OCP));
    private static final List<Fragment> GFX1250 = List.of(
            square(32, F16),
            square(32, BF16),
            square(64, ANY_INT8),
            square(64, OCP),
            square(128, OCP),
            new Fragment(16, 16, 128, F8F6F4, 32, 16),
            new Fragment(32, 16, 128, FP4, 32, 16));
    private static final List<Fragment> WARP = nvidia(16);
    private static final List<Fragment> HOPPER = plus(WARP, nvidia(64).toArray(Fragment[]::new));
    private static final List<Fragment> BLACKWELL =
            plus(WARP, new Fragment(128, 8, 32, F8F6F4, 32), new Fragment(128, 8, 64, FP4, 32, 16));
    private static final List<Fragment> RTX_BLACKWELL =
            plus(WARP, new Fragment(16, 8, 32, F8F6F4, 32), new Fragment(16, 8, 64, FP4, 32, 16));

    static final List<Architecture> ROWS = List.of(
            new Architecture("gfx90a", "MI200", 64, null, "cdna2", CDNA2),
            new Architecture("gfx942", "MI300", 64, Fp8.FNUZ, "cdna3", CDNA3),
            new Architecture("gfx950", "MI350", 64, Fp8.OCP, null, CDNA4),
            new Architecture("gfx1100", "Radeon RX 7900", 32, null, "rdna3", RDNA3),
            new Architecture("gfx1200", "Radeon RX 9060", 32, Fp8.OCP, "rdna4", RDNA4),
            new Architecture("gfx1201", "Radeon RX 9070", 32, Fp8.OCP, "rdna4", RDNA4),
            new Architecture("gfx1250", "MI400", 32, Fp8.OCP, null, GFX1250),
            new Architecture("sm_89", "L4, L40, RTX 40", 32, Fp8.OCP, "ada", WARP),
            new Architecture("sm_90", "H100, H200", 32, Fp8.OCP, "hopper", HOPPER),
            new Architecture("sm_100", "B200", 32, Fp8.OCP, "blackwell", BLACKWELL),
            new Architecture("sm_103", "B300", 32, Fp8.OCP, null, BLACKWELL),
            new Architecture("sm_120", "RTX 50", 32, Fp8.OCP, null, RTX_BLACKWELL));

    private ArchitectureTable() {}

    static Optional<Architecture> find(String target) {
        String bare = bare(target);
        Matcher nvidia = NVIDIA.matcher(bare);
        String name = nvidia.matches() ? "sm_" + nvidia.group(1) : bare;
        Optional<Architecture> row =
                ROWS.stream().filter(each -> each.name().equals(name)).findFirst();
        if (row.isEmpty() && nvidia.matches() && Integer.parseInt(nvidia.group(1)) > 100) {
            return Optional.of(new Architecture(name, "NVIDIA", 32, Fp8.OCP, null, WARP));
        }
        return row;
    }

    static Optional<Architecture> plain(String target) {
        return Optional.of(bare(target))
                .filter(AMD.asMatchPredicate())
                .map(name -> new Architecture(name, "AMD", name.startsWith("gfx9") ? 64 : 32, null, null, List.of()));
    }

    private static String bare(String target) {
        return target.strip().toLowerCase(Locale.ROOT).split(":", -1)[0];
    }

    private static Fragment square(int k, List<Format> inputs) {
        return new Fragment(16, 16, k, inputs);
    }

    private static List<Fragment> nvidia(int m) {
        return List.of(
                new Fragment(m, 8, 16, F16),
                new Fragment(m, 8, 16, BF16),
                new Fragment(m, 8, 8, TF32),
                new Fragment(m, 8, 32, ANY_INT8),
                new Fragment(m, 8, 32, OCP));
    }

    private static List<Fragment> plus(List<Fragment> base, Fragment... more) {
        return Stream.concat(base.stream(), Stream.of(more)).toList();
    }
}
