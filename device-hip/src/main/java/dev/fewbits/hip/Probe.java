package dev.fewbits.hip;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.gemm.Accumulator;
import dev.fewbits.hip.internal.kernels.Instruction;
import dev.fewbits.hip.internal.probe.Learner;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;
import java.util.zip.GZIPOutputStream;

/**
 * Learns how one of a GPU's matrix instructions adds one pair of formats, from the outputs of designed dot products alone.
 *
 * {@snippet :
 * for (Probe probe : Probe.all(gpu)) {
 *     System.out.println(probe.run(Probe.USUAL_CASES, line -> {}).accumulator());
 * }
 * }
 */
public final class Probe {
    public static final int USUAL_CASES = 100_000;

    /**
     * What a probe found.
     *
     * @param accumulator the closest model. It is the instruction's if it {@link #fits}
     * @param cases the fresh cases on which it was checked
     * @param matched those in which it gave every bit
     * @param error the largest distance of a result from the real sum, over the sum of its terms' magnitudes
     * @param sameAs the known chips whose models also give every bit of those cases
     */
    public record Finding(Accumulator accumulator, int cases, int matched, double error, List<String> sameAs) {
        public boolean fits() {
            return matched == cases;
        }
    }

    private final HipBackend gpu;
    private final Instruction instruction;

    private Probe(HipBackend gpu, Instruction instruction) {
        this.gpu = gpu;
        this.instruction = instruction;
    }

    /** One for each pair of float formats of each matrix kernel that the device has. */
    public static List<Probe> all(HipBackend gpu) {
        return Instruction.of(gpu.architecture()).stream()
                .map(each -> new Probe(gpu, each))
                .toList();
    }

    /** The kernel that issues the instruction. */
    public String kernel() {
        return instruction.kernel();
    }

    public Format a() {
        return instruction.a();
    }

    public Format b() {
        return instruction.b();
    }

    /**
     * Learns the instruction, and checks the result on so many fresh cases.
     *
     * @param recordings takes a line for each case that was learnt from, and for some that the model missed: the kernel, the
     *     two formats, and in hex the codes of A and of B, those of their scales if there are any, c and the result
     * @throws BadInputException unless there is at least one case
     */
    public Finding run(int cases, Consumer<String> recordings) {
        if (cases < 1) {
            throw new BadInputException("a probe needs at least 1 case to check its result on, not " + cases);
        }
        Learner.Result found = new Learner(
                        instruction, gemm -> gpu.inTurn(engine -> engine.issue(instruction, gemm)), recordings)
                .learn(cases);
        return new Finding(
                Accumulator.parse(found.model().definition()),
                found.cases(),
                found.matched(),
                found.error(),
                found.sameAs());
    }

    /**
     * Runs {@link #all} probes, and writes their recordings to a file as gzipped text.
     *
     * @param starting hears of each probe, and its number, before it runs
     */
    public static Map<Probe, Finding> runAll(HipBackend gpu, int cases, Path file, ObjIntConsumer<Probe> starting)
            throws IOException {
        gpu.ifOpen(engine -> engine.prepare(Instruction.of(gpu.architecture()), Learner::example));
        Map<Probe, Finding> findings = new LinkedHashMap<>();
        try (Writer text = new OutputStreamWriter(new GZIPOutputStream(Files.newOutputStream(file)), UTF_8)) {
            text.write("# " + gpu + "\n# kernel a-format b-format a[k],... b[k],... [a-scales b-scales] c d   (hex)\n");
            for (Probe probe : all(gpu)) {
                starting.accept(probe, findings.size());
                StringBuilder lines = new StringBuilder();
                Finding found = probe.run(cases, line -> lines.append(line).append('\n'));
                text.append(lines).append("# " + probe + ": " + found + "\n");
                findings.put(probe, found);
            }
        }
        return findings;
    }

    @Override
    public String toString() {
        return kernel() + " " + a() + " × " + b();
    }
}
