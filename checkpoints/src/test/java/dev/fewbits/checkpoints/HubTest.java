package dev.fewbits.checkpoints;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.backend.Backends;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.checkpoints.LocalHub.Fault;
import dev.fewbits.checkpoints.LocalHub.Request;
import dev.fewbits.checkpoints.internal.hub.HubClient;
import dev.fewbits.checkpoints.internal.hub.HubSettings;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.files.InputFiles;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HubTest {
    private static final String MODEL = "hf:owner/model";

    @TempDir
    Path home;

    private final Map<String, String> environment = new HashMap<>();
    private final List<Long> progress = new ArrayList<>();
    private LocalHub hub;

    /** A safetensors file with one tensor of 256 floats, which ends in the given value. */
    private static byte[] weights(String name, float last) {
        byte[] header =
                ("{\"" + name + "\":{\"dtype\":\"F32\",\"shape\":[256],\"data_offsets\":[0,1024]}}").getBytes(UTF_8);
        ByteBuffer file = ByteBuffer.allocate(8 + header.length + 1024).order(ByteOrder.LITTLE_ENDIAN);
        return file.putLong(header.length)
                .put(header)
                .putFloat(file.capacity() - 4, last)
                .array();
    }

    @BeforeEach
    void startHub() throws IOException {
        hub = new LocalHub();
        hub.files.put("model.safetensors", weights("w", 1));
        hub.files.put("config.json", "{}".getBytes(UTF_8));
        hub.files.put("pytorch_model.bin", new byte[9]);
        hub.files.put("onnx/config.json", new byte[9]);
        environment.put("HF_HOME", home.toString());
        environment.put("HF_ENDPOINT", hub.endpoint() + "/");
    }

    @AfterEach
    void stopHub() {
        hub.close();
    }

    private double last(String source) {
        try (Checkpoint model =
                Sources.open(source, (file, done, total) -> progress.add(done), new HubSettings(environment, 1))) {
            return model.entries().getLast().tensor().get(255);
        }
    }

    private Path repository() {
        return home.resolve("hub/models--owner--model");
    }

    @Test
    void fillsTheStandardCacheOnce() throws IOException {
        assertThat(last(MODEL)).isEqualTo(1);
        byte[] weights = hub.files.get("model.safetensors");
        Path snapshot = repository().resolve("snapshots").resolve(hub.commit);
        assertThat(InputFiles.list(snapshot)).containsExactly("config.json", "model.safetensors");
        assertThat(Files.readSymbolicLink(snapshot.resolve("model.safetensors")))
                .hasToString("../../blobs/" + LocalHub.hash("SHA-256", "", weights));
        // What 'git hash-object' gives for {}.
        assertThat(repository().resolve("blobs/9e26dfeeb6e641a33dae4961196235bdb965b21b"))
                .hasContent("{}");
        assertThat(Files.readString(repository().resolve("refs/main"))).isEqualTo(hub.commit);
        assertThat(progress).endsWith((long) weights.length);

        hub.requests.clear();
        assertThat(last(MODEL + "#w")).isEqualTo(1);
        assertThat(hub.requests).hasSize(1);
    }

    @Test
    void theTokenGoesToTheHubAlone() {
        environment.put("HF_TOKEN", "made-up\n");
        last(MODEL);
        assertThat(hub.downloads()).isNotEmpty();
        assertThat(hub.requests)
                .allSatisfy(request ->
                        assertThat(request.authorization()).isEqualTo(request.toStorage() ? null : "Bearer made-up"));
    }

    @Test
    void resumesAndRetries() {
        hub.faults.addAll(List.of(Fault.BUSY, Fault.BREAKS_OFF, Fault.BREAKS_OFF, Fault.IGNORES_RANGE));
        assertThat(last(MODEL)).isEqualTo(1);
        assertThat(hub.downloads()).map(Request::range).containsExactly(null, null, "bytes=100-", "bytes=200-");
    }

    @Test
    void aLaterRunResumesWhatAnEarlierOneGaveUp() {
        hub.faults.add(Fault.BREAKS_OFF);
        hub.faults.addAll(Collections.nCopies(HubClient.ATTEMPTS, Fault.BUSY));
        assertThatThrownBy(() -> last(MODEL))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining("HTTP 503");
        assertThat(last(MODEL)).isEqualTo(1);
        assertThat(hub.downloads().getLast().range()).isEqualTo("bytes=100-");
    }

    @Test
    void aDamagedDownloadLeavesTheEarlierCommitInUse() {
        last(MODEL);
        hub.commit = "b".repeat(40);
        hub.files.put("model.safetensors", weights("w", 2));
        hub.faults.addAll(Collections.nCopies(HubClient.ATTEMPTS + 1, Fault.DAMAGES));
        assertThatThrownBy(() -> last(MODEL)).hasMessageContaining("model.safetensors arrives damaged");
        environment.put("HF_HUB_OFFLINE", "1");
        assertThat(last(MODEL)).isEqualTo(1);
        environment.remove("HF_HUB_OFFLINE");
        assertThat(last(MODEL)).isEqualTo(2);
    }

    @Test
    void offlineUsesTheCacheAndNothingElse() {
        environment.put("HF_HUB_OFFLINE", "True");
        assertThatThrownBy(() -> last(MODEL))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining("HF_HUB_OFFLINE");
        assertThat(hub.requests).isEmpty();
        environment.put("HF_HUB_OFFLINE", "0");
        last(MODEL + "@refs/pr/1");
        assertThat(hub.requests.getFirst().path()).endsWith("/revision/refs%2Fpr%2F1");

        hub.requests.clear();
        environment.put("HF_HUB_OFFLINE", "1");
        assertThat(last(MODEL + "@refs/pr/1")).isEqualTo(1);
        assertThat(last(MODEL + "@" + hub.commit)).isEqualTo(1);
        assertThat(hub.requests).isEmpty();
    }

    @Test
    void theCacheStandsInForAFailingOrRefusingHubButNotForAWrongRevision() {
        hub.listingStatus = 401;
        assertThatThrownBy(() -> last(MODEL))
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining("set HF_TOKEN");
        hub.listingStatus = 200;
        last(MODEL);
        for (int status : List.of(502, 401, 403)) {
            hub.listingStatus = status;
            assertThat(last(MODEL)).isEqualTo(1);
        }
        hub.listingStatus = 404;
        assertThatThrownBy(() -> last(MODEL)).hasMessageContaining("HTTP 404");
        // A gated model lists its files to anyone.
        hub.listingStatus = 200;
        hub.commit = "b".repeat(40);
        hub.fileStatus = 403;
        assertThat(last(MODEL)).isEqualTo(1);
    }

    @Test
    void waitsUntilTheRateLimitIsReset() {
        hub.faults.add(Fault.RATE_LIMITED);
        long start = System.nanoTime();
        assertThat(last(MODEL)).isEqualTo(1);
        assertThat(System.nanoTime() - start).isGreaterThan(2_000_000_000L);
    }

    @Test
    void aFileOver50GbIsRefusedBeforeItIsAskedFor() {
        hub.statedSize = 50_000_000_001L;
        assertThatThrownBy(() -> last(MODEL))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining("hf download");
        assertThat(hub.downloads()).isEmpty();
    }

    @Test
    void theOlderVariablesCountUnlessTheNewerAreSet() {
        environment.putAll(Map.of("TRANSFORMERS_OFFLINE", "1", "HUGGING_FACE_HUB_TOKEN", "older"));
        assertThatThrownBy(() -> last(MODEL)).hasMessageContaining("TRANSFORMERS_OFFLINE");
        environment.put("HF_HUB_OFFLINE", "0");
        last(MODEL);
        assertThat(hub.requests.getFirst().authorization()).isEqualTo("Bearer older");
        environment.put("HF_TOKEN", "newer");
        last(MODEL);
        assertThat(hub.requests.getLast().authorization()).isEqualTo("Bearer newer");
        environment.put("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
        last(MODEL);
        assertThat(hub.requests.getLast().authorization()).isNull();
    }

    @ParameterizedTest
    @CsvSource({
        "HTTP_PROXY,http,,GET http://localhost",
        "https_proxy,https,other.test,CONNECT localhost",
        "ALL_PROXY,https,,CONNECT localhost",
        "HTTP_PROXY,http,'x.test, localhost',",
        "HTTP_PROXY,http,*,",
        "HTTPS_PROXY,http,,"
    })
    void goesThroughTheProxyUnlessTheHubIsExempt(String variable, String scheme, String exempt, String request)
            throws IOException {
        List<String> seen = new CopyOnWriteArrayList<>();
        try (ServerSocket proxy = new ServerSocket(0, 0, InetAddress.getLoopbackAddress())) {
            Thread.startVirtualThread(() -> failEveryRequest(proxy, seen));
            environment.put(variable, "localhost:" + proxy.getLocalPort());
            environment.put("NO_PROXY", Objects.requireNonNullElse(exempt, ""));
            environment.put("HF_ENDPOINT", hub.endpoint().replace("http", scheme));
            if (request == null) {
                assertThat(last(MODEL)).isEqualTo(1);
                assertThat(seen).isEmpty();
            } else {
                assertThatThrownBy(() -> last(MODEL)).isInstanceOf(UnavailableException.class);
                assertThat(seen).isNotEmpty().allMatch(line -> line.startsWith(request));
                assertThat(hub.requests).isEmpty();
            }
        }
    }

    private static void failEveryRequest(ServerSocket proxy, List<String> seen) {
        while (!proxy.isClosed()) {
            try (Socket client = proxy.accept()) {
                seen.add(new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8)).readLine());
                client.getOutputStream()
                        .write("HTTP/1.1 502 No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".getBytes(UTF_8));
            } catch (IOException closed) {
                // The test is over.
            }
        }
    }

    @Test
    void takesTheShardsOfTheIndexOrWhatThePathNames() {
        hub.files.put(
                "model.safetensors.index.json",
                "{\"weight_map\": {\"a\": \"a 1.safetensors\", \"b\": \"b.safetensors\"}}".getBytes(UTF_8));
        hub.files.put("a 1.safetensors", weights("a", 3));
        hub.files.put("b.safetensors", weights("b", 4));
        hub.files.put("unet/part.safetensors", weights("u", 5));
        assertThat(last(MODEL + "#a")).isEqualTo(3);
        assertThat(hub.downloads()).hasSize(2);
        assertThat(last(MODEL + "/unet")).isEqualTo(5);
        assertThat(last(MODEL + "/model.safetensors@main")).isEqualTo(1);
    }

    @Test
    void aFileThatTheIndexDoesNotListIsCarriedOrNamed() {
        hub.files.put("model.safetensors.index.json", "{\"weight_map\": {\"w\": \"a.safetensors\"}}".getBytes(UTF_8));
        hub.files.put("a.safetensors", weights("w", 3));
        hub.files.put("model-mtp.safetensors", weights("draft", 4));
        hub.files.put("consolidated.safetensors", weights("other", 3));
        hub.files.put("voice/model.safetensors", weights("v", 5));
        Path copy = home.resolve("copy");
        try (Checkpoint model = Sources.open(MODEL, Progress.NONE, new HubSettings(environment, 1))) {
            assertThat(model.notes()).anyMatch(note -> note.endsWith("does not list: model-mtp.safetensors"));
            assertThat(model.filesLeftBehind())
                    .containsOnlyKeys(
                            "consolidated.safetensors",
                            "model.safetensors",
                            "onnx/config.json",
                            "pytorch_model.bin",
                            "voice/model.safetensors");
            CheckpointDequantizer.write(model, Formats.F32, Backends.java(), Samples.fresh(copy), Progress.NONE);
        }
        assertThat(copy.resolve("model-mtp.safetensors")).hasBinaryContent(weights("draft", 4));
    }

    @Test
    void aModelOfPicklesIsNotDownloaded() {
        hub.files.remove("model.safetensors");
        assertThatThrownBy(() -> last(MODEL)).hasMessageContaining("hf:owner/model/pytorch_model.bin");
        assertThat(hub.requests).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"../up.json", "/top.json", "a/../../up.json", "c:up.json", "..\\\\up.json"})
    void aListingCannotNameAFileOutsideTheFolder(String name) {
        hub.files.put(name, new byte[1]);
        assertThatThrownBy(() -> last(MODEL)).hasMessageContaining("no file inside the model's folder");
        assertThat(home).isEmptyDirectory();
    }

    @Test
    void aListingCannotNameACommitOutsideTheCache() {
        hub.commit = "../up";
        assertThatThrownBy(() -> last(MODEL)).hasMessageContaining("names no commit");
        assertThat(home).isEmptyDirectory();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"hf:", "hf:../model", "hf:owner/model/../x", "hf:owner/model@../x", "hf:owner/model@", "hf:a b/c"
            })
    void aBadNameIsRefusedBeforeAnyRequest(String source) {
        assertThatThrownBy(() -> last(source)).hasMessageContaining("write hf:OWNER/MODEL");
        assertThat(hub.requests).isEmpty();
    }
}
