package dev.fewbits.explain;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.Sources;
import dev.fewbits.chips.Architecture;
import dev.fewbits.explain.internal.faults.Catalogue;
import dev.fewbits.explain.internal.kits.GemmKit;
import dev.fewbits.explain.internal.kits.GroupedCase;
import dev.fewbits.explain.internal.kits.KitDumps;
import dev.fewbits.explain.internal.kits.KitFiles;
import dev.fewbits.explain.internal.kits.KitPlan;
import dev.fewbits.explain.internal.kits.KitWriter;
import dev.fewbits.explain.internal.kits.QuantizerKit;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Gemm;
import dev.fewbits.gemm.GroupEnds;
import dev.fewbits.gemm.GroupedGemm;
import dev.fewbits.gemm.Operand;
import dev.fewbits.internal.judge.Hearing;
import dev.fewbits.internal.samples.Grouping;
import dev.fewbits.internal.samples.OperandKind;
import dev.fewbits.quant.Scheme;
import dev.fewbits.sqnr.GemmBound;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A folder of test vectors for someone else's kernel: inputs built to expose faults, the expected outputs, and a
 * manifest. The same request and seed give the same files on every machine.
 */
public final class TestKit {
    private static final long MOST_MANIFEST_BYTES = 1 << 20;
    private static final Pattern CASE_NAME = Pattern.compile("[a-z0-9-]+");
    private static final ObjectMapper JSON = new ObjectMapper();

    private final Path folder;
    private final JsonNode manifest;

    private TestKit(Path folder, JsonNode manifest) {
        this.folder = folder;
        this.manifest = manifest;
    }

    /**
     * Writes the kit for a kernel that computes A[M, K] · B[N, K]ᵀ.
     *
     * @param shape M, N and K
     * @param a a scheme, or a format for an operand without scales
     * @param target the chip whose accumulator gives the expected outputs; without one they are exact
     */
    public static TestKit writeForGemm(
            Destination folder,
            long[] shape,
            String a,
            String b,
            Format output,
            @Nullable Architecture target,
            long seed) {
        return write(folder, shape, Optional.empty(), OperandKind.parse(a), OperandKind.parse(b), output, target, seed);
    }

    /**
     * As {@link #writeForGemm}, for a grouped GEMM: of A[M, K] by B[G, N, K], or if the groups cut K, as in a weight's
     * gradient, of A[M, K] by B[N, K] into [G, M, N].
     */
    public static TestKit writeForGroupedGemm(
            Destination folder,
            long[] shape,
            GroupEnds ends,
            boolean cutsK,
            String a,
            String b,
            Format output,
            @Nullable Architecture target,
            long seed) {
        List<Integer> sizes = Arrays.stream(ends.sizes())
                .mapToObj(size -> (int) Math.min(size, KitWriter.MOST_ELEMENTS + 1))
                .toList();
        long[] stacked = shape.clone();
        if (stacked.length == 3) {
            stacked[1] *= ends.count();
        }
        KitWriter.checked(stacked, 3);
        return write(
                folder,
                shape,
                Optional.of(new Grouping(sizes, cutsK)),
                OperandKind.parse(a),
                OperandKind.parse(b),
                output,
                target,
                seed);
    }

    private static TestKit write(
            Destination folder,
            long[] shape,
            Optional<Grouping> groups,
            OperandKind a,
            OperandKind b,
            Format output,
            @Nullable Architecture target,
            long seed) {
        int[] sizes = KitWriter.checked(shape, 3);
        Optional<Architecture> chip = Optional.ofNullable(target);
        KitPlan plan = new GemmKit(a, b, sizes[0], sizes[1], sizes[2], groups, output, chip, seed);
        return new TestKit(folder.path(), KitWriter.write(folder, plan, chip, seed));
    }

    /** Writes the kit for a kernel that quantizes a matrix of this shape and format. */
    public static TestKit writeForQuantizer(
            Destination folder, long[] shape, Scheme scheme, Format input, @Nullable Architecture target, long seed) {
        int[] sizes = KitWriter.checked(shape, 2);
        Optional<Architecture> chip = Optional.ofNullable(target);
        KitPlan plan = new QuantizerKit(scheme, input, sizes[0], sizes[1], chip, seed);
        return new TestKit(folder.path(), KitWriter.write(folder, plan, chip, seed));
    }

    /**
     * Opens a kit that was written earlier.
     *
     * @throws BadInputException if the folder holds none, or one of a newer version
     */
    public static TestKit open(Path folder) {
        Path file = folder.resolve(KitWriter.MANIFEST);
        String cure = ": name the folder that 'fewbits vectors' wrote, or write it again";
        JsonNode manifest;
        try {
            if (!Files.isRegularFile(file) || Files.size(file) > MOST_MANIFEST_BYTES) {
                throw new BadInputException(folder + " holds no kit's " + KitWriter.MANIFEST + cure);
            }
            manifest = JSON.readTree(Files.readAllBytes(file));
        } catch (IOException e) {
            throw new BadInputException(file + " cannot be read as JSON" + cure, e);
        }
        int version = manifest.path("fewbits_kit_version").asInt();
        if (version > KitWriter.VERSION) {
            throw new BadInputException(file + " is a kit of version " + version + ", and this fewbits reads version "
                    + KitWriter.VERSION + ": use a newer one");
        }
        TestKit kit = new TestKit(folder, manifest);
        if (version != KitWriter.VERSION
                || kit.cases().isEmpty()
                || !kit.cases().stream().allMatch(CASE_NAME.asMatchPredicate())) {
            throw new BadInputException(file + " is not a kit's manifest" + cure);
        }
        return kit;
    }

    /** The names of the cases. */
    public List<String> cases() {
        return manifest.path("cases")
                .valueStream()
                .map(each -> each.path("name").asText())
                .toList();
    }

    /** The faults that a kernel for these formats can have and still pass every case of the shape that was asked for. */
    public List<Fault> cannotReveal() {
        return faults("cannot_reveal");
    }

    /** Those of {@link #cannotReveal()} that the case {@code ragged}, whose last axis is longer, does reveal. */
    public List<Fault> onlyRaggedReveals() {
        return faults("only_ragged_reveals");
    }

    private List<Fault> faults(String field) {
        List<String> ids = texts(field);
        return Catalogue.ALL.stream()
                .map(Fault::of)
                .filter(fault -> ids.contains(fault.id()))
                .toList();
    }

    /** What to know about the target. */
    public List<String> notes() {
        return texts("notes");
    }

    private List<String> texts(String field) {
        return manifest.path(field).valueStream().map(JsonNode::asText).toList();
    }

    /**
     * Judges a kernel's result for one case.
     *
     * @param results a safetensors or npz file with a tensor named after the case, or a folder with such a file ending
     *     in {@code .bin}, {@code .npy} or {@code .safetensors}. A quantizer's scales are {@code NAME_scale}
     * @throws BadInputException if the result is missing or has the wrong shape
     */
    public Diagnosis check(String name, Path results, Explainer explainer) {
        if (!cases().contains(name)) {
            throw new BadInputException("the kit has no case '" + name + "': use one of " + cases());
        }
        try (Checkpoint inputs = Sources.open(KitFiles.safetensors(folder, name));
                KitDumps dumps = new KitDumps(results)) {
            Entry expected = inputs.entry("expected");
            if (expected.isQuantized()) {
                return explainer.quantizer(inputs.entry("input").tensor(), dumps.quantized(name, expected.quantized()));
            }
            GroupedGemm product = manifest.has("group_axis")
                    ? GroupedCase.read(inputs, manifest)
                    : new GroupedGemm(List.of(Gemm.of(operand(inputs.entry("a")), operand(inputs.entry("b")))));
            List<Gemm> parts = product.map(
                            each -> each.withOutput(expected.tensor().format()))
                    .parts();
            Tensor output = dumps.tensor(name, expected.tensor());
            boolean exact = manifest.path("cases")
                    .path(cases().indexOf(name))
                    .path("bit_exact")
                    .asBoolean();
            Tensor shaped = Hearing.shaped(output, product.shape());
            return allowingForTarget(explainer.gemm(parts, shaped, exact), new GroupedGemm(parts), shaped);
        }
    }

    /** A chip that has no model and sums coarsely may be further off than the explainer allows, but for no known fault. */
    private Diagnosis allowingForTarget(Diagnosis diagnosis, GroupedGemm product, Tensor output) {
        Gemm first = product.groups().getFirst();
        Optional<Architecture> coarse = Architecture.find(manifest.path("arch").asText(""))
                .filter(chip -> chip.trustedBits(
                                first.a().elements().format(),
                                first.b().elements().format())
                        .isPresent());
        if (coarse.isEmpty()
                || diagnosis.verdict() == Diagnosis.Verdict.CORRECT
                || diagnosis.verdict() == Diagnosis.Verdict.EXPLAINED
                || GemmBound.on(coarse.get(), product).check(output).verdict() != GemmBound.Verdict.WITHIN) {
            return diagnosis;
        }
        return Diagnosis.correct(
                "every element is within the bound of " + coarse.get()
                        + ", which may sum these formats more coarsely than f32",
                Optional.empty(),
                Optional.empty(),
                diagnosis.errors().acquitted(),
                List.of("no model of " + coarse.get()
                        + " is known: run probe on it, and give explain what that prints"));
    }

    /** Judges a kernel's results for several cases, as {@link #check(String, Path, Explainer)} does for one. */
    public KitResults check(List<String> names, Path results, Explainer explainer) {
        Map<String, Diagnosis> found = new LinkedHashMap<>();
        for (String name : names) {
            try {
                found.put(name, check(name, results, explainer));
            } catch (BadInputException e) {
                throw new BadInputException("case " + name + ": " + e.getMessage(), e);
            }
        }
        return new KitResults(found);
    }

    private static Operand operand(Entry entry) {
        return entry.isQuantized() ? Operand.of(entry.quantized()) : Operand.of(entry.tensor());
    }
}
