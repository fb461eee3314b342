package dev.fewbits.checkpoints.internal.hub;

import dev.fewbits.backend.UnavailableException;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Interruption;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.UnknownHostException;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLHandshakeException;

/** HTTP to a model hub. It follows redirects itself, so that the token goes to the hub's own origin and nowhere else. */
public final class HubClient {
    public static final int ATTEMPTS = 5;

    private static final int MAX_REDIRECTS = 10;
    /** The hub counts requests in windows of five minutes. */
    private static final int MAX_WAIT_SECONDS = 600;

    private static final Pattern LIMIT_REACHED =
            Pattern.compile("\"\\w+\"\\s*;\\s*r\\s*=\\s*0+\\s*;\\s*t\\s*=\\s*(\\d{1,9})");

    private static final String PROXY_LOGIN = "the proxy wants a name and a password. Put them in its address, "
            + "and for https allow Java to send them, with JAVA_OPTS=-Djdk.http.auth.tunneling.disabledSchemes=";

    /** A step that is worth trying again after an {@link IOException}. */
    interface Attempt<T> {
        T run() throws IOException;
    }

    /** The hub does not know the model, or does not let this user have it. */
    static final class Denied extends BadInputException {
        private static final long serialVersionUID = 1L;

        final int status;

        Denied(String message, int status) {
            super(message);
            this.status = status;
        }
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
        if (String.valueOf(failure.getMessage()).matches("Unable to tunnel.* 407 .*")) {
            return PROXY_LOGIN;
        }
        String reason = failure instanceof UnknownHostException ? "the host is unknown" : InputFiles.reason(failure);
        return reason + ". Check the network, HF_ENDPOINT and HTTPS_PROXY, and run this again to resume";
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
            int waitSeconds = waitSeconds(connection, status);
            boolean isNoSuchModel = "RepoNotFound".equals(connection.getHeaderField("X-Error-Code"));
            connection.disconnect();
            if (status == HttpURLConnection.HTTP_PROXY_AUTH) {
                throw new UnavailableException("cannot fetch " + model + ": " + PROXY_LOGIN);
            }
            if (status >= 500 || status == 429 || status == 408) {
                throw new Busy(status, waitSeconds);
            }
            if (status / 100 != 3 || location == null) {
                throw refusal(status, address, isNoSuchModel);
            }
            target = redirected(target, location);
        }
        throw new UnavailableException("cannot fetch " + model + ": the hub redirects in circles. Check HF_ENDPOINT");
    }

    /** As huggingface_hub does, it waits a second longer than it is told to. */
    private static int waitSeconds(HttpURLConnection response, int status) {
        Matcher limit = LIMIT_REACHED.matcher(String.valueOf(response.getHeaderField("RateLimit")));
        int stated = status == 429 && limit.find()
                ? Integer.parseInt(limit.group(1))
                : response.getHeaderFieldInt("Retry-After", -1);
        return Math.min(stated, MAX_WAIT_SECONDS) + 1;
    }

    private HttpURLConnection open(String method, URI target, Map<String, String> headers) throws IOException {
        HttpURLConnection connection = new Proxies(settings).open(target);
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

    private BadInputException refusal(int status, String address, boolean isNoSuchModel) {
        String access = token.isPresent()
                ? "check that your token is valid and has access, and accept the model's terms on its page"
                : "if it is private or gated, set HF_TOKEN and leave HF_HUB_DISABLE_IMPLICIT_TOKEN unset";
        String message = "cannot fetch " + model + ": " + endpoint.getHost() + " answers HTTP " + status + " for "
                + address + ". Check the name and the revision, and " + access;
        return status == 404 && !isNoSuchModel ? new BadInputException(message) : new Denied(message, status);
    }
}
