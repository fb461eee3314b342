package dev.fewbits.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the guides as a reader would, with a tiny model in place of the hub's, so that they cannot drift. */
class GuidesTest {
    private static final Path ROOT = Path.of("..").toAbsolutePath().normalize();
    private static final Path MODEL = ROOT.resolve("test-support/resources/fixtures/decoders/llama");
    private static final String JAVA =
            "java -XX:+UseSerialGC --add-modules jdk.incubator.vector --enable-native-access=ALL-UNNAMED";

    @TempDir
    Path folder;

    static List<Path> guides() throws IOException {
        try (Stream<Path> files = Files.list(ROOT.resolve("docs/guides"))) {
            return files.sorted().toList();
        }
    }

    private static List<String> blocks(Path page, String language) throws IOException {
        String text = Files.readString(page).replace("hf:HuggingFaceTB/SmolLM2-135M-Instruct", MODEL.toString());
        return Pattern.compile("(?ms)^```(\\w*)\n(.*?)^```$")
                .matcher(text)
                .results()
                .filter(block -> block.group(1).equals(language))
                .map(block -> block.group(2))
                .toList();
    }

    /** A command must succeed, unless a comment states its status. */
    @ParameterizedTest
    @MethodSource("guides")
    @Tag("slow")
    void itsCommandsAndProgramsRun(Path guide) throws IOException, InterruptedException {
        Files.createSymbolicLink(folder.resolve("crosscheck"), ROOT.resolve("crosscheck"));
        Path launcher = Files.writeString(
                folder.resolve("fewbits"), "#!/bin/sh\nexec " + JAVA + " " + Main.class.getName() + " \"$@\"\n");
        assertThat(launcher.toFile().setExecutable(true)).isTrue();
        StringBuilder script = new StringBuilder("set -ex\n");
        blocks(guide, "sh")
                .forEach(block -> script.append(block.replaceAll(
                                "(?m)^(.*?) +# status (\\d) without a GPU$", "$1 || test \\$? = $2")
                        .replaceAll(
                                "(?m)^(.*?) +# status (\\d)$", "status=0; $1 || status=\\$?; test \\$status = $2")));
        for (String program : blocks(guide, "java")) {
            script.append(
                    JAVA + " " + Files.writeString(Files.createTempFile(folder, "Guide", ".java"), program) + "\n");
        }

        Run run = Run.inShell(folder, script.toString());
        assertThat(run.status()).as(run.err()).isZero();
        // Figures depend on the model, so only the lines of shown output that have no decimals are held.
        for (String shown : blocks(guide, "")) {
            shown.lines()
                    .filter(line -> !line.matches(".*\\d\\.\\d.*"))
                    .forEach(line -> assertThat(run.out().replaceAll(" +", " ")).contains(line.replaceAll(" +", " ")));
        }
    }

    @Test
    void everyLinkOfTheManualLeadsSomewhere() throws IOException {
        List<Path> pages;
        try (Stream<Path> docs = Files.walk(ROOT.resolve("docs"))) {
            pages = Stream.concat(
                            docs.filter(file -> file.toString().endsWith(".md")),
                            Stream.of("README.md", "CONTRIBUTING.md", "tools/README.md")
                                    .map(ROOT::resolve))
                    .toList();
        }
        List<String> broken = new ArrayList<>();
        for (Path page : pages) {
            Matcher link =
                    Pattern.compile("]\\((?!https:)([^)#\\s]*)#?([^)\\s]*)\\)").matcher(Files.readString(page));
            while (link.find()) {
                Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
                if (!Files.exists(target)
                        || !(link.group(2).isEmpty() || anchors(target).contains(link.group(2)))) {
                    broken.add(ROOT.relativize(page) + ": " + link.group());
                }
            }
        }
        assertThat(broken).isEmpty();
    }

    private static List<String> anchors(Path page) throws IOException {
        return Files.readAllLines(page).stream()
                .filter(line -> line.startsWith("#"))
                .map(heading -> heading.toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\w -]", "")
                        .strip()
                        .replace(' ', '-'))
                .toList();
    }
}
