package dev.fewbits.checkpoints.internal.hub;

import dev.fewbits.backend.UnavailableException;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import dev.fewbits.internal.files.Interruption;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.UnknownHostException;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongSupplier;
import javax.net.ssl.SSLHandshakeException;

/** HTTP to a model hub. It follows redirects itself, so that the token goes to the hub's own origin and nowhere else. */
public final class HubClient {
    public static final int ATTEMPTS = 5;

    private static final int MAX_REDIRECTS = 10;
    private static final int MAX_WAIT_SECONDS = 60;

    /** A step that is worth trying again after an {@link IOException}. */
    interface Attempt<T> {
        T run() throws IOException;
    }

    /** The server is failing or wants a pause. */
    private static final class Busy extends IOException {
        private static final long serialVersionUID = 1L;
        final long waitMillis;

        Busy(int status, int waitSeconds) {
            super("it answers with HTTP " + status);
            waitMillis = 1000L * Math.clamp(waitSeconds, 0, MAX_WAIT_SECONDS);
        }
    }

    private final HubSettings settings;
    private final HubModel model;
    private final URI endpoint;
    private final Optional<String> token;

    HubClient(HubSettings settings, HubModel model) {
        this.settings = settings;
        this.model = model;
        endpoint = settings.endpoint();
        token = settings.token();
    }

    /** Tries a step several times. A failure after which {@code headway} is at a new high does not count. */
    <T> T retrying(int attempts, LongSupplier headway, Attempt<T> step) {
        long furthest = headway.getAsLong();
        for (int failures = 1; ; failures++) {
            try {
                return step.run();
            } catch (IOException e) {
                Interruption.check();
                if (headway.getAsLong() > furthest) {
                    furthest = headway.getAsLong();
                    failures = 0;
                }
                if (failures >= attempts) {
                    throw new UnavailableException(
                            "cannot fetch " + model + " from " + endpoint.getHost() + ": " + advice(e));
                }
                pause(Math.max(
                        settings.firstWaitMillis << Math.max(failures - 1, 0),
                        e instanceof Busy busy ? busy.waitMillis : 0));
            }
        }
    }

    private static String advice(IOException failure) {
        if (failure instanceof SSLHandshakeException) {
            return "no trusted connection could be made. Add your network's certificate to Java's trust store";
        }
        String reason = failure instanceof UnknownHostException ? "the host is unknown" : InputFiles.reason(failure);
        return reason + ". Check the network and HF_ENDPOINT, and run this again to resume";
    }

    private static void pause(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            Interruption.check();
        }
    }

    /** The hub's own answer about a file. One that lies elsewhere is described in the headers of a redirect. */
    HttpURLConnection head(String address) throws IOException {
        return request("HEAD", address, Map.of());
    }

    public HttpURLConnection get(String address, Map<String, String> headers) throws IOException {
        return request("GET", address, headers);
    }

    private HttpURLConnection request(String method, String address, Map<String, String> headers) throws IOException {
        URI target = URI.create(endpoint + address);
        for (int redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
            HttpURLConnection connection = open(method, target, headers);
            int status = connection.getResponseCode();
            boolean describesFile = method.equals("HEAD") && connection.getHeaderField("X-Linked-Etag") != null;
            if (status / 100 == 2 || status == 416 || (status / 100 == 3 && describesFile)) {
                return connection;
            }
            String location = connection.getHeaderField("Location");
            int waitSeconds = connection.getHeaderFieldInt("Retry-After", 0);
            connection.disconnect();
            if (status >= 500 || status == 429 || status == 408) {
                throw new Busy(status, waitSeconds);
            }
            if (status / 100 != 3 || location == null) {
                throw refusal(status, address);
            }
            target = redirected(target, location);
        }
        throw new UnavailableException("cannot fetch " + model + ": the hub redirects in circles. Check HF_ENDPOINT");
    }

    private HttpURLConnection open(String method, URI target, Map<String, String> headers) throws IOException {
        HttpURLConnection connection = (HttpURLConnection) target.toURL().openConnection();
        connection.setInstanceFollowRedirects(false);
        connection.setRequestMethod(method);
        connection.setConnectTimeout(settings.timeoutMillis());
        connection.setReadTimeout(settings.timeoutMillis());
        connection.setRequestProperty("User-Agent", "fewbits");
        connection.setRequestProperty("Accept-Encoding", "identity");
        headers.forEach(connection::setRequestProperty);
        if (token.isPresent() && origin(target).equalsIgnoreCase(origin(endpoint))) {
            connection.setRequestProperty("Authorization", "Bearer " + token.get());
        }
        return connection;
    }

    private static String origin(URI address) {
        int usualPort = "https".equalsIgnoreCase(address.getScheme()) ? 443 : 80;
        return address.getScheme() + "://" + address.getHost() + ":"
                + (address.getPort() < 0 ? usualPort : address.getPort());
    }

    private URI redirected(URI from, String location) {
        String refusal = "cannot fetch " + model
                + ": the hub redirects to no web address, or from https to http. Check HF_ENDPOINT";
        URI target;
        try {
            target = from.resolve(location);
        } catch (IllegalArgumentException e) {
            throw new BadInputException(refusal, e);
        }
        boolean isAsSafe =
                "https".equalsIgnoreCase(target.getScheme()) || from.getScheme().equalsIgnoreCase(target.getScheme());
        if (target.getHost() == null || !isAsSafe) {
            throw new BadInputException(refusal);
        }
        return target;
    }

    private BadInputException refusal(int status, String address) {
        String access = token.isPresent()
                ? "check that your token is valid and has access, and accept the model's terms on its page"
                : "set HF_TOKEN if it is private or gated";
        return new BadInputException("cannot fetch " + model + ": " + endpoint.getHost() + " answers HTTP " + status
                + " for " + address + ". Check the name and the revision, and " + access);
    }
}
