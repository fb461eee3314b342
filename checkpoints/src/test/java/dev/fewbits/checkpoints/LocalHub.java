package dev.fewbits.checkpoints;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;

/** A hub with the one model owner/model on two loopback ports: weights are redirected to the second, as to a CDN. */
final class LocalHub implements AutoCloseable {
    enum Fault {
        BUSY,
        RATE_LIMITED,
        BREAKS_OFF,
        IGNORES_RANGE,
        DAMAGES
    }

    record Request(boolean toStorage, String method, String path, String range, String authorization) {}

    final Map<String, byte[]> files = new ConcurrentHashMap<>();
    final List<Request> requests = new CopyOnWriteArrayList<>();

    /** What goes wrong with the next downloads of weights, one each. */
    final Queue<Fault> faults = new ConcurrentLinkedQueue<>();

    volatile String commit = "a".repeat(40);
    volatile int listingStatus = 200;
    volatile int fileStatus = 200;
    volatile long statedSize = -1;

    private final HttpServer hub = start(false);
    private final HttpServer storage = start(true);

    LocalHub() throws IOException {}

    private HttpServer start(boolean isStorage) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            try (exchange) {
                answer(exchange, isStorage);
            }
        });
        server.start();
        return server;
    }

    String endpoint() {
        return address(hub);
    }

    private static String address(HttpServer server) {
        return "http://localhost:" + server.getAddress().getPort();
    }

    List<Request> downloads() {
        return requests.stream().filter(Request::toStorage).toList();
    }

    private void answer(HttpExchange exchange, boolean isStorage) throws IOException {
        String path = exchange.getRequestURI().getRawPath();
        String range = exchange.getRequestHeaders().getFirst("Range");
        String authorization = exchange.getRequestHeaders().getFirst("Authorization");
        requests.add(new Request(isStorage, exchange.getRequestMethod(), path, range, authorization));
        String name = exchange.getRequestURI().getPath().replaceFirst("^/owner/model/resolve/" + commit + "/", "");
        if (path.startsWith("/api/models/owner/model/revision/")) {
            String siblings = files.keySet().stream()
                    .map(file -> "{\"rfilename\": \"" + file + "\"}")
                    .collect(Collectors.joining(","));
            send(
                    exchange,
                    listingStatus,
                    ("{\"sha\": \"" + commit + "\", \"siblings\": [" + siblings + "]}").getBytes(UTF_8));
        } else if (!files.containsKey(name) || fileStatus != 200) {
            exchange.sendResponseHeaders(fileStatus != 200 ? fileStatus : 404, -1);
        } else if (isStorage) {
            sendWeights(exchange, files.get(name), range);
        } else if (name.endsWith(".safetensors")) {
            exchange.getResponseHeaders().add("X-Linked-Etag", "\"" + hash("SHA-256", "", files.get(name)) + "\"");
            exchange.getResponseHeaders().add("X-Linked-Size", "" + Math.max(statedSize, files.get(name).length));
            exchange.getResponseHeaders().add("Location", address(storage) + path);
            exchange.sendResponseHeaders(302, -1);
        } else {
            byte[] bytes = files.get(name);
            exchange.getResponseHeaders()
                    .add("ETag", "\"" + hash("SHA-1", "blob " + bytes.length + "\0", bytes) + "\"");
            send(exchange, 200, bytes);
        }
    }

    private void sendWeights(HttpExchange exchange, byte[] whole, String range) throws IOException {
        Fault fault = faults.poll();
        int from = range == null || fault == Fault.IGNORES_RANGE ? 0 : Integer.parseInt(range.replaceAll("\\D", ""));
        byte[] bytes = Arrays.copyOfRange(whole, from, whole.length);
        if (from > 0) {
            exchange.getResponseHeaders()
                    .add("Content-Range", "bytes " + from + "-" + (whole.length - 1) + "/" + whole.length);
        }
        if (fault == Fault.DAMAGES) {
            bytes[bytes.length - 1]++;
        }
        if (fault == Fault.RATE_LIMITED) {
            exchange.getResponseHeaders().add("RateLimit", "\"resolvers\";r=0;t=1");
        }
        int status = fault == Fault.BUSY ? 503 : fault == Fault.RATE_LIMITED ? 429 : from > 0 ? 206 : 200;
        send(exchange, status, fault == Fault.BREAKS_OFF ? Arrays.copyOf(bytes, 100) : bytes);
    }

    private static void send(HttpExchange exchange, int status, byte[] bytes) throws IOException {
        boolean isHead = exchange.getRequestMethod().equals("HEAD");
        exchange.getResponseHeaders().add("Connection", "close");
        exchange.sendResponseHeaders(status, isHead ? -1 : bytes.length);
        if (!isHead) {
            exchange.getResponseBody().write(bytes);
        }
    }

    static String hash(String algorithm, String prefix, byte[] bytes) {
        try {
            MessageDigest digest = MessageDigest.getInstance(algorithm);
            digest.update(prefix.getBytes(UTF_8));
            return HexFormat.of().formatHex(digest.digest(bytes));
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError(e);
        }
    }

    @Override
    public void close() {
        hub.stop(0);
        storage.stop(0);
    }
}
