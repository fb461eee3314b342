package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.fewbits.cli.terminal.Numbers;
import dev.fewbits.tensor.Tensor;
import dev.fewbits.testkit.AnyTensor;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Opens the page of 1,000 tensors in Chromium, where use-report.html clicks and types in it and notes what it sees. */
class ReportInBrowserTest {
    private static final String MARKUP = "</title></script><img src=x onerror=alert(1)>\"'&amp;";

    @TempDir
    Path folder;

    @Test
    @Tag("slow")
    void thePageDrawsSortsFiltersAndKeepsNamesAsText() throws Exception {
        Optional<Path> browser = findBrowser();
        assumeTrue(browser.isPresent(), "needs chromium or google-chrome on the PATH");
        float[] spiked = AnyTensor.seeded(0, 4, 64).toFloatArray();
        for (int i = 0; i < spiked.length; i += 16) {
            spiked[i] = 15.9f;
        }
        Map<String, Tensor> tensors =
                new HashMap<>(Map.of(MARKUP, Tensor.of(spiked, 4, 64), "zeros", Tensor.of(new float[256], 4, 64)));
        for (int i = 0; tensors.size() < 1000; i++) {
            tensors.put("layer." + i, AnyTensor.seeded(i, 4, 64));
        }
        Path model = Run.save(folder.resolve("model.safetensors"), tensors);
        JsonNode results = Run.json(
                        0, "analyze", model, "--schemes", "mxfp4,int8/row", "--html", folder.resolve("report.html"))
                .get("results");
        List<String> rising = results.valueStream()
                .filter(result -> result.get("scheme").asText().equals("mxfp4"))
                .map(result -> result.get("sqnr_db").asDouble())
                .sorted(Comparator.naturalOrder())
                .map(Numbers::fixed)
                .toList();

        JsonNode seen = use(browser.orElseThrow());
        assertThat(seen.path("failure").asText()).isEmpty();
        assertThat(seen.get("text").asText()).contains("SQNR is not task accuracy");
        assertThat(seen.get("foreignElements").asInt()).isZero();
        assertThat(seen.get("sidewaysOverflow").asInt()).isZero();
        assertThat(seen.get("drawn").toString())
                .isEqualTo("{\"frontier\":2,\"predictions\":1998,\"cells\":2000,\"histograms\":5}");
        assertThat(seen.get("firstInHeatMap").asText()).isEqualTo(MARKUP);
        assertThat(texts(seen.get("firstAndLastShades"))).doesNotHaveDuplicates();
        assertThat(texts(seen.get("shadesOfOneCell"))).doesNotHaveDuplicates();
        assertThat(seen.get("worstHistogram").asText()).startsWith(MARKUP);
        assertThat(seen.get("flushedRight").asDouble())
                .isLessThan(seen.get("clippedLeft").asDouble());
        assertThat(texts(seen.get("rising"))).isEqualTo(rising);
        assertThat(texts(seen.get("falling"))).isEqualTo(rising.reversed());
        assertThat(texts(seen.get("byName"))).containsSequence("layer.9", "layer.10");
        assertThat(texts(seen.get("filtered"))).containsExactly(MARKUP);
    }

    private static List<String> texts(JsonNode array) {
        return array.valueStream().map(JsonNode::asText).toList();
    }

    private static Optional<Path> findBrowser() {
        return Stream.of("chromium", "google-chrome")
                .flatMap(name -> Stream.of(System.getenv("PATH").split(File.pathSeparator, -1))
                        .map(place -> Path.of(place, name)))
                .filter(Files::isExecutable)
                .findFirst();
    }

    private JsonNode use(Path browser) throws IOException, InterruptedException {
        Path user = folder.resolve("use-report.html");
        try (InputStream in = getClass().getResourceAsStream("use-report.html")) {
            Files.copy(in, user);
        }
        Path document = folder.resolve("document.txt");
        Path log = folder.resolve("log.txt");
        // Chromium's sandbox does not start as root or in most containers. No host name resolves: the page is offline.
        Process process = new ProcessBuilder(
                        browser.toString(),
                        "--headless",
                        "--no-sandbox",
                        "--disable-gpu",
                        "--disable-dev-shm-usage",
                        "--disable-background-networking",
                        "--no-proxy-server",
                        "--host-resolver-rules=MAP * ~NOTFOUND",
                        "--allow-file-access-from-files",
                        "--user-data-dir=" + folder.resolve("profile"),
                        "--dump-dom",
                        user.toUri().toString())
                .redirectOutput(document.toFile())
                .redirectError(log.toFile())
                .start();
        try {
            assertThat(process.waitFor(3, TimeUnit.MINUTES))
                    .as("the browser ends")
                    .isTrue();
        } finally {
            process.descendants().forEach(ProcessHandle::destroy);
            process.destroy();
        }
        Matcher notes = Pattern.compile("<output>([^<]+)</output>").matcher(Files.readString(document));
        assertThat(notes.find()).as(Files.readString(log)).isTrue();
        return new ObjectMapper().readTree(URLDecoder.decode(notes.group(1), StandardCharsets.UTF_8));
    }
}
