package dev.fewbits.checkpoints.internal.hub;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** The environment variables of Hugging Face's own clients. An empty one counts as not set. */
public final class HubSettings {
    private final Map<String, String> environment;

    /** The wait before the first retry. It doubles with each further one. */
    final long firstWaitMillis;

    public HubSettings(Map<String, String> environment, long firstWaitMillis) {
        this.environment = environment;
        this.firstWaitMillis = firstWaitMillis;
    }

    public static HubSettings ofThisProcess() {
        return new HubSettings(System.getenv(), 400);
    }

    private Optional<String> value(String name) {
        return Optional.ofNullable(environment.get(name)).map(String::strip).filter(value -> !value.isEmpty());
    }

    private Optional<Path> path(String name) {
        return value(name).map(text -> text.startsWith("~/") ? userHome().resolve(text.substring(2)) : Path.of(text));
    }

    private Path userHome() {
        return Path.of(value("HOME").orElseGet(() -> System.getProperty("user.home")));
    }

    private Path home() {
        return path("HF_HOME")
                .orElseGet(() -> path("XDG_CACHE_HOME")
                        .orElse(userHome().resolve(".cache"))
                        .resolve("huggingface"));
    }

    Path cache() {
        return path("HF_HUB_CACHE").or(() -> path("HUGGINGFACE_HUB_CACHE")).orElseGet(() -> home().resolve("hub"));
    }

    private boolean isTrue(String name) {
        return List.of("1", "on", "yes", "true").contains(value(name).orElse("").toLowerCase(Locale.ROOT));
    }

    /** The variable that forbids requests, if one does. The older one counts only where the newer is not set at all. */
    Optional<String> offline() {
        return Optional.of(value("HF_HUB_OFFLINE").isPresent() ? "HF_HUB_OFFLINE" : "TRANSFORMERS_OFFLINE")
                .filter(this::isTrue);
    }

    /** As in Python, the name in lower case outranks the other, even when it is empty. */
    Optional<String> proxyVariable(String lowerCase) {
        return value(environment.containsKey(lowerCase) ? lowerCase : lowerCase.toUpperCase(Locale.ROOT));
    }

    public URI endpoint() {
        String text = value("HF_ENDPOINT").orElse("https://huggingface.co").replaceFirst("/+$", "");
        String refusal = "HF_ENDPOINT is no web address: set it to one such as https://huggingface.co";
        try {
            URI endpoint = new URI(text);
            if (endpoint.getHost() == null || !text.matches("(?i)https?://.*")) {
                throw new BadInputException(refusal);
            }
            return endpoint;
        } catch (URISyntaxException e) {
            throw new BadInputException(refusal, e);
        }
    }

    /** How long a connection may stay silent. */
    int timeoutMillis() {
        return 1000
                * Integer.parseInt(value("HF_HUB_DOWNLOAD_TIMEOUT")
                        .filter(text -> text.matches("[1-9]\\d{0,5}"))
                        .orElse("30"));
    }

    /** {@code HF_TOKEN}, or else the one that {@code hf auth login} saved. Both are implicit, in the words of huggingface_hub. */
    Optional<String> token() {
        if (isTrue("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
            return Optional.empty();
        }
        Optional<String> token =
                value("HF_TOKEN").or(() -> value("HUGGING_FACE_HUB_TOKEN")).or(this::savedToken);
        if (token.isPresent() && !token.get().matches("\\p{Graph}+")) {
            throw new BadInputException(
                    "the Hugging Face token holds blanks or other stray characters: set HF_TOKEN again");
        }
        return token;
    }

    private Optional<String> savedToken() {
        Path file = path("HF_TOKEN_PATH").orElseGet(() -> home().resolve("token"));
        try {
            return Files.isReadable(file)
                    ? Optional.of(Files.readString(file).strip()).filter(text -> !text.isEmpty())
                    : Optional.empty();
        } catch (IOException e) {
            throw InputFiles.unreadable(file, e);
        }
    }
}
