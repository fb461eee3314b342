package dev.fewbits.checkpoints.internal.hub;

import dev.fewbits.formats.BadInputException;
import java.io.IOException;
import java.math.BigInteger;
import java.net.Authenticator;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.PasswordAuthentication;
import java.net.Proxy;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Chooses a proxy by {@code HTTPS_PROXY}, {@code HTTP_PROXY}, {@code ALL_PROXY} and {@code NO_PROXY}, as huggingface_hub's HTTP client does. */
final class Proxies {
    private static final Pattern EXEMPTION =
            Pattern.compile("(?:(\\w+)://)?(\\[.*]|[^:/]+|[\\p{XDigit}:]+(?=/|$))(?::(\\d{1,5}))?(?:/(\\d{1,3}))?/?");

    private final HubSettings settings;

    Proxies(HubSettings settings) {
        this.settings = settings;
    }

    /** Connects by the variables, or where none is set by Java's own settings. */
    HttpURLConnection open(URI target) throws IOException {
        Optional<String> address = settings.proxyVariable(target.getScheme().toLowerCase(Locale.ROOT) + "_proxy")
                .or(() -> settings.proxyVariable("all_proxy"));
        if (address.isEmpty()) {
            return (HttpURLConnection) target.toURL().openConnection();
        }
        if (Arrays.stream(settings.proxyVariable("no_proxy").orElse("").split(",", -1))
                .anyMatch(entry -> exempts(entry.strip(), target))) {
            return (HttpURLConnection) target.toURL().openConnection(Proxy.NO_PROXY);
        }
        URI proxy = parse(address.get());
        boolean isSocks = proxy.getScheme().startsWith("socks");
        HttpURLConnection connection = (HttpURLConnection) target.toURL()
                .openConnection(new Proxy(
                        isSocks ? Proxy.Type.SOCKS : Proxy.Type.HTTP,
                        InetSocketAddress.createUnresolved(
                                proxy.getHost(), proxy.getPort() >= 0 ? proxy.getPort() : isSocks ? 1080 : 80)));
        if (proxy.getUserInfo() != null) {
            connection.setAuthenticator(login(proxy.getUserInfo()));
        }
        return connection;
    }

    /** The refusal leaves the address out, since it may hold a password. */
    private static URI parse(String address) {
        String refusal =
                "the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not like http://HOST:PORT or socks5://HOST:PORT: mend it";
        try {
            URI proxy = new URI(address.contains("://") ? address : "http://" + address);
            if (proxy.getHost() == null
                    || proxy.getPort() > 0xFFFF
                    || !proxy.getScheme().matches("http|socks5h?")) {
                throw new BadInputException(refusal);
            }
            return proxy;
        } catch (URISyntaxException _) {
            throw new BadInputException(refusal);
        }
    }

    private static Authenticator login(String userInfo) {
        String[] parts = userInfo.split(":", 2);
        return new Authenticator() {
            @Override
            protected @Nullable PasswordAuthentication getPasswordAuthentication() {
                return getRequestorType() == RequestorType.PROXY
                        ? new PasswordAuthentication(parts[0], (parts.length > 1 ? parts[1] : "").toCharArray())
                        : null;
            }
        };
    }

    /** A name stands for that host and those under it, and with a leading dot only for those under it. */
    static boolean exempts(String entry, URI target) {
        Matcher parts = EXEMPTION.matcher(entry.toLowerCase(Locale.ROOT));
        if (!parts.matches()
                || (parts.group(1) != null
                        && !parts.group(1).equals("all")
                        && !parts.group(1).equalsIgnoreCase(target.getScheme()))
                || (parts.group(3) != null && Integer.parseInt(parts.group(3)) != target.getPort())) {
            return false;
        }
        String name = parts.group(2);
        String host = target.getHost().toLowerCase(Locale.ROOT);
        if (parts.group(4) != null || name.contains(":")) {
            return inNetwork(host, name, parts.group(4) == null ? 128 : Integer.parseInt(parts.group(4)));
        }
        if (name.startsWith(".") || name.startsWith("*.")) {
            return host.endsWith(name.substring(name.indexOf('.')));
        }
        return name.equals("*") || host.equals(name) || (parts.group(1) == null && host.endsWith("." + name));
    }

    /** Names are never looked up: only an address lies in a network. */
    private static boolean inNetwork(String host, String network, int prefixBits) {
        try {
            byte[] address = InetAddress.ofLiteral(host).getAddress();
            byte[] start = InetAddress.ofLiteral(network).getAddress();
            return address.length == start.length
                    && new BigInteger(1, address).xor(new BigInteger(1, start)).bitLength()
                            <= Byte.SIZE * address.length - prefixBits;
        } catch (IllegalArgumentException _) {
            return false;
        }
    }
}
