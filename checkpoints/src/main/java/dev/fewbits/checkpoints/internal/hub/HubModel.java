package dev.fewbits.checkpoints.internal.hub;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.fewbits.formats.BadInputException;
import java.net.URLEncoder;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * {@code hf:OWNER/MODEL[/PATH][@REVISION]}.
 *
 * @param path a file or a folder of the repository, or empty for its top
 */
public record HubModel(String repository, String path, String revision) {
    public static final String PREFIX = "hf:";

    private static final Pattern SYNTAX =
            Pattern.compile("hf:(?://)?(\\w[\\w.-]*(?:/\\w[\\w.-]*)?)(?:/([^@]*?)/?)?(?:@(.+))?");

    public static HubModel parse(String text) {
        Matcher parts = SYNTAX.matcher(text);
        if (parts.matches() && !parts.group(1).contains("--") && !parts.group(1).contains("..")) {
            String path = parts.group(2) == null ? "" : parts.group(2);
            String revision = parts.group(3) == null ? "main" : parts.group(3);
            if ((path.isEmpty() || staysInside(path)) && staysInside(revision)) {
                return new HubModel(parts.group(1), path, revision);
            }
        }
        throw new BadInputException("'" + text + "' names no model: write hf:OWNER/MODEL or hf:OWNER/MODEL@REVISION");
    }

    /** Whether a relative path can name only something below the folder that it starts from, on any system. */
    static boolean staysInside(String path) {
        return path.chars().noneMatch(c -> c < ' ' || c == '\\' || c == ':')
                && Arrays.stream(path.split("/", -1)).noneMatch(part -> part.matches("[. ]*"));
    }

    static boolean isCommit(String revision) {
        return revision.matches("[0-9a-f]{40}");
    }

    String listingAddress() {
        return "/api/models/" + repository + "/revision/" + encoded(revision);
    }

    String fileAddress(String commit, String file) {
        return "/" + repository + "/resolve/" + commit + "/" + encoded(file).replace("%2F", "/");
    }

    private static String encoded(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    @Override
    public String toString() {
        return PREFIX
                + repository
                + (path.isEmpty() ? "" : "/" + path)
                + (revision.equals("main") ? "" : "@" + revision);
    }
}
