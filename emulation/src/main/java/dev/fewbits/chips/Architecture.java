package dev.fewbits.chips;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** A GPU architecture's row in the table of capabilities. */
public final class Architecture {
    /** Which pair of FP8 formats the hardware reads. The same bytes mean half as much in FNUZ. */
    public enum Fp8 {
        FNUZ,
        OCP;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private final String name;
    private final String products;
    private final int waveSize;
    private final @Nullable Fp8 fp8;
    private final @Nullable String accumulator;
    private final List<Fragment> fragments;

    Architecture(
            String name,
            String products,
            int waveSize,
            @Nullable Fp8 fp8,
            @Nullable String accumulator,
            List<Fragment> fragments) {
        this.name = name;
        this.products = products;
        this.waveSize = waveSize;
        this.fp8 = fp8;
        this.accumulator = accumulator;
        this.fragments = fragments;
    }

    /** Every row of the table. */
    public static List<Architecture> all() {
        return ArchitectureTable.ROWS;
    }

    /**
     * Looks a target up by its exact name, once feature suffixes are removed: {@code gfx1250:xnack-} and {@code sm_90a}
     * are known, {@code gfx12500} is not. An NVIDIA chip newer than the table gets what all since sm_89 share.
     */
    public static Optional<Architecture> find(String target) {
        return ArchitectureTable.find(target);
    }

    /**
     * As {@link #find}.
     *
     * @throws BadInputException listing the known names, if there is no such row
     */
    public static Architecture of(String target) {
        return find(target)
                .orElseThrow(() -> new BadInputException("unknown architecture '" + target + "': use one of " + all()));
    }

    /**
     * As {@link #find}. An AMD target that the table lacks, such as {@code gfx1151}, gets a row without any special
     * instruction, which is enough for portable code.
     */
    public static Optional<Architecture> ofDevice(String target) {
        return find(target).or(() -> ArchitectureTable.plain(target));
    }

    /** The compiler's name for it, such as {@code gfx942} or {@code sm_90}. */
    public String name() {
        return name;
    }

    /** The products that have it, such as {@code MI300}. */
    public String products() {
        return products;
    }

    public boolean isAmd() {
        return name.startsWith("gfx");
    }

    public int waveSize() {
        return waveSize;
    }

    public Optional<Fp8> fp8() {
        return Optional.ofNullable(fp8);
    }

    /** The name of the accumulator that models its matrix unit bit for bit, if one is known. */
    public Optional<String> accumulator() {
        return Optional.ofNullable(accumulator);
    }

    /**
     * For an AMD chip without a model: how many bits below the largest of 32 products of these formats the others can be
     * trusted to. gfx950 was measured to keep 14 where an operand is FP8, and nothing better is known of FP6 or of
     * gfx1250. Empty where nothing speaks against sums as precise as f32.
     */
    public OptionalInt trustedBits(Format a, Format b) {
        boolean narrow = Inputs.F8F6F4.containsAll(List.of(a, b)) && !Inputs.FP4.containsAll(List.of(a, b));
        return isAmd() && accumulator == null && narrow && multiplies(a) && multiplies(b)
                ? OptionalInt.of(14)
                : OptionalInt.empty();
    }

    /** The legal matrix instructions. There is no other way to get a {@link Fragment}. */
    public List<Fragment> fragments() {
        return fragments;
    }

    /** Whether a matrix instruction applies block scales itself. */
    public boolean hasMx() {
        return fragments.stream().anyMatch(fragment -> !fragment.scaleBlocks().isEmpty());
    }

    /** Whether a matrix instruction reads this format. */
    public boolean multiplies(Format format) {
        return fragments.stream().anyMatch(fragment -> fragment.inputs().contains(format));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Architecture that && name.equals(that.name);
    }

    @Override
    public int hashCode() {
        return name.hashCode();
    }

    @Override
    public String toString() {
        return name;
    }
}
