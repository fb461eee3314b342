package dev.fewbits.checkpoints;

import static dev.fewbits.checkpoints.Samples.fresh;
import static dev.fewbits.testkit.NumericAssertions.assertSameBits;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backends;
import dev.fewbits.chips.Architecture;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.files.InputFiles;
import dev.fewbits.quant.Scheme;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Every job on a checkpoint, from several threads, interrupted, and after closing. */
class ThreadsTest {
    private static final int THREADS = 4;

    enum Job {
        QUANTIZE,
        EXPORT,
        DEQUANTIZE,
        CONVERT,
        DRY_RUN,
        AUDIT;

        Object run(Checkpoint source, Path out, Progress progress) {
            Scheme scheme = Scheme.parse("nvfp4");
            return switch (this) {
                case QUANTIZE ->
                    CheckpointQuantizer.write(
                            source, Map.of("b.weight", scheme), Backends.java(), fresh(out), progress);
                case EXPORT ->
                    CheckpointExporter.of("compressed-tensors", false)
                            .plan(source, source.entries(), scheme)
                            .write(Backends.java(), fresh(out), progress);
                case DEQUANTIZE ->
                    CheckpointDequantizer.write(source, Formats.F16, Backends.java(), fresh(out), progress);
                case CONVERT -> Fp8Converter.write(source, Architecture.Fp8.FNUZ, fresh(out), progress);
                case DRY_RUN -> Fp8Converter.dryRun(source, Architecture.Fp8.FNUZ, progress);
                case AUDIT -> Audit.standard().withTensorParallel(3).run(source, progress);
            };
        }
    }

    @TempDir
    Path folder;

    private Path out;

    @BeforeEach
    void nameOutput() throws IOException {
        out = Files.createDirectory(folder.resolve("results")).resolve("out.safetensors");
    }

    private Checkpoint openSourceFor(Job job) {
        CheckpointWriter writer = new CheckpointWriter().add("b.weight", Samples.normal(2, 64, 64));
        if (job != Job.EXPORT) {
            writer.add("a.weight", Scheme.parse("e4m3fn/row").quantize(Samples.normal(1, 64, 64)));
        }
        writer.write(folder.resolve("source"));
        return Sources.open(folder.resolve("source"));
    }

    private static <T> List<Future<T>> atOnce(List<Callable<T>> calls) throws InterruptedException {
        try (ExecutorService pool = Executors.newFixedThreadPool(THREADS)) {
            return pool.invokeAll(calls);
        }
    }

    @ParameterizedTest
    @EnumSource
    void threadsThatShareACheckpointGetTheSameBytes(Job job) throws Exception {
        try (Checkpoint source = openSourceFor(job)) {
            Object alone = job.run(source, out, Progress.NONE);
            List<Path> outputs = IntStream.range(0, THREADS)
                    .mapToObj(i -> out.resolveSibling(i + ".safetensors"))
                    .toList();
            for (Future<Object> result : atOnce(outputs.stream()
                    .<Callable<Object>>map(path -> () -> job.run(source, path, Progress.NONE))
                    .toList())) {
                assertThat(result.get()).isEqualTo(alone);
            }
            if (Files.exists(out)) {
                assertThat(outputs).allSatisfy(path -> assertThat(path).hasSameBinaryContentAs(out));
            }
        }
    }

    @Test
    void ofWritersToOnePlaceOneWinsAndTheOthersAreTold() throws Exception {
        for (int round = 0; round < 25; round++) {
            Files.deleteIfExists(out);
            List<Future<Integer>> results = atOnce(IntStream.range(0, THREADS)
                    .<Callable<Integer>>mapToObj(i -> () -> {
                        new CheckpointWriter().add("w", Samples.floats(i)).write(out);
                        return i;
                    })
                    .toList());
            assertThat(results)
                    .filteredOn(result -> result.state() == Future.State.SUCCESS)
                    .singleElement()
                    .satisfies(
                            winner -> assertThat(Samples.values(out.toString())).containsExactly(winner.resultNow()));
            assertThat(results)
                    .filteredOn(result -> result.state() == Future.State.FAILED)
                    .allSatisfy(loser -> assertThat(loser.exceptionNow())
                            .isInstanceOf(BadInputException.class)
                            .hasMessageContaining("already exists"));
            assertThat(InputFiles.list(out.getParent())).containsExactly("out.safetensors");
        }
    }

    @ParameterizedTest
    @EnumSource
    void anInterruptCancelsTheJobAndKeepsTheFlagAndTheSource(Job job) {
        try (Checkpoint source = openSourceFor(job)) {
            assertCancelled(() -> job.run(
                    source, out, (item, done, total) -> Thread.currentThread().interrupt()));
            assertThat(out.getParent()).isEmptyDirectory();
            assertSameBits(Samples.normal(2, 64, 64), source.entry("b.weight").values());
        }
    }

    @Test
    void anInterruptIsNotBlamedOnAFile() {
        Thread.currentThread().interrupt();
        assertCancelled(
                () -> Sources.open(Samples.FILES.resolve("types.safetensors")).close());
        Thread.currentThread().interrupt();
        assertCancelled(() -> new CheckpointWriter().write(out));
        assertThat(out.getParent()).isEmptyDirectory();
    }

    private static void assertCancelled(Runnable work) {
        boolean flag;
        try {
            assertThatThrownBy(work::run).isInstanceOf(CancellationException.class);
        } finally {
            flag = Thread.interrupted();
        }
        assertThat(flag).isTrue();
    }

    @ParameterizedTest
    @EnumSource
    void aClosedCheckpointIsReportedAndNothingIsWritten(Job job) {
        Checkpoint source = openSourceFor(job);
        source.close();
        source.close();
        assertThatThrownBy(() -> job.run(source, out, Progress.NONE))
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining("closed");
        assertThat(out.getParent()).isEmptyDirectory();
    }
}
