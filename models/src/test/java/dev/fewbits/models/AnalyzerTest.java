package dev.fewbits.models;

import static org.assertj.core.api.Assertions.assertThat;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.Backends;
import dev.fewbits.backend.MeasureAll;
import dev.fewbits.backend.Request;
import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.checkpoints.Progress;
import dev.fewbits.formats.Formats;
import dev.fewbits.models.analysis.Analysis;
import dev.fewbits.models.analysis.Analyzer;
import dev.fewbits.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.SegmentAllocator;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class AnalyzerTest {
    /** Answers its first request only once a third has come, which takes a second thread. */
    private static final class Overtaking implements Backend {

        private final AtomicInteger requests = new AtomicInteger();
        private final CompletableFuture<Boolean> overtaken = new CompletableFuture<>();

        @Override
        public String name() {
            return "overtaking";
        }

        @Override
        public int requestsAtOnce() {
            return 2;
        }

        @Override
        public Optional<String> refusal(Request<?> request) {
            return Optional.empty();
        }

        @Override
        public <R> R run(Request<R> request, SegmentAllocator memory) {
            int number = request instanceof MeasureAll ? requests.incrementAndGet() : 0;
            if (number == 1) {
                overtaken.orTimeout(1, TimeUnit.MINUTES).join();
            } else if (number == 3) {
                overtaken.complete(true);
            }
            return Backends.scalar(1).run(request, memory);
        }
    }

    private static List<String> rows(Backend backend, Progress progress) {
        try (Checkpoint source = Decoders.open("qwen3")) {
            Analysis analysis = Analyzer.of(List.of("mxfp4", "int8/row"), backend)
                    .run(source, TensorFilter.USUAL.select(source), progress);
            return analysis.rows().stream()
                    .map(row -> row.entry().name() + " "
                            + row.measurements().getLast().errors().sqnrDb())
                    .toList();
        }
    }

    @Test
    void tensorsInAConfinedArenaStayOnTheirThread() {
        Set<Thread> threads = ConcurrentHashMap.newKeySet();
        Overtaking backend = new Overtaking();
        backend.requests.set(3);
        try (Arena arena = Arena.ofConfined();
                Checkpoint source = Checkpoint.of(
                        "confined",
                        IntStream.range(0, 40)
                                .boxed()
                                .collect(Collectors.toMap(
                                        i -> "layer" + i + ".weight",
                                        _ -> Tensor.allocate(Formats.F32, arena, 128, 128))))) {
            Analysis analysis = Analyzer.of(List.of("mxfp4"), backend)
                    .run(
                            source,
                            TensorFilter.USUAL.select(source),
                            (item, done, total) -> threads.add(Thread.currentThread()));
            assertThat(analysis.rows()).hasSize(40);
            assertThat(threads).containsExactly(Thread.currentThread());
        }
    }

    @Test
    void tensorsThatAreMeasuredTogetherKeepTheirOrder() {
        List<Long> done = new ArrayList<>();
        List<String> together = rows(new Overtaking(), (item, before, total) -> done.add(before));

        assertThat(together).hasSizeGreaterThan(3).isEqualTo(rows(Backends.scalar(1), Progress.NONE));
        assertThat(done).hasSameSizeAs(together).isSorted().doesNotHaveDuplicates();
    }
}
