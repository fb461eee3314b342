package dev.fewbits.cli;

import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.ArchConfiguration;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.xml.xpath.XPathConstants;
import javax.xml.xpath.XPathExpressionException;
import javax.xml.xpath.XPathFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.w3c.dom.NodeList;
import org.xml.sax.InputSource;

/** Holds every module to what docs/architecture.md lets it use. Maven lets the code reach nothing else. */
class ModuleDirectionTest {
    private static final Map<String, List<String>> MAY_USE = Map.of(
            "formats",
            List.of(),
            "emulation",
            List.of("formats"),
            "sqnr",
            List.of("emulation", "commons-math3"),
            "checkpoints",
            List.of("emulation", "jackson-databind", "fastcsv"),
            "models",
            List.of("sqnr", "checkpoints", "jackson-databind", "commons-math3", "commons-io", "tokenizers"),
            "device-hip",
            List.of("emulation"),
            "crosscheck",
            List.of("sqnr", "checkpoints", "jackson-databind"),
            "testkit",
            List.of("sqnr", "jqwik"),
            "nd4j",
            List.of("sqnr", "nd4j-api"),
            "cli",
            List.of(
                    "sqnr",
                    "models",
                    "checkpoints",
                    "crosscheck",
                    "device-hip",
                    "picocli",
                    "jmustache",
                    "jackson-databind"));
    private static final List<String> USED_BY_NONE = List.of("python", "benchmarks", "examples", "bom");
    private static final String SHIPPED =
            "/*/*[name()='dependencies']/*[not(*[name()='scope']='test')]/*[name()='artifactId']";

    @Test
    void modulesUseOnlyThoseBelowThem() throws XPathExpressionException {
        assertThat(select("../pom.xml", SHIPPED)).containsExactly("jspecify");
        List<String> modules = select("../pom.xml", "/*/*[name()='modules']/*");
        assertThat(modules).containsAll(MAY_USE.keySet());
        for (String module : modules) {
            if (!USED_BY_NONE.contains(module)) {
                assertThat(MAY_USE).containsKey(module);
                assertThat(select("../" + module + "/pom.xml", SHIPPED))
                        .as(module)
                        .isSubsetOf(MAY_USE.get(module));
            }
        }
    }

    /** A module of one package has no circle to find, and may not have been compiled yet. */
    @ParameterizedTest
    @MethodSource("modulesOfSeveralPackages")
    void packagesFormAStack(String module) {
        ArchConfiguration.get().setResolveMissingDependenciesFromClassPath(false);
        slices().matching("dev.fewbits.(**)")
                .should()
                .beFreeOfCycles()
                .check(new ClassFileImporter().importPath(Path.of("..", module, "target", "classes")));
    }

    static List<String> modulesOfSeveralPackages() throws XPathExpressionException, IOException {
        List<String> modules = new ArrayList<>();
        for (String module : select("../pom.xml", "/*/*[name()='modules']/*")) {
            Path sources = Path.of("..", module, "src", "main", "java");
            try (Stream<Path> files = Files.exists(sources) ? Files.walk(sources) : Stream.empty()) {
                if (files.filter(file -> file.endsWith("package-info.java")).count() > 1) {
                    modules.add(module);
                }
            }
        }
        return modules;
    }

    private static List<String> select(String pom, String path) throws XPathExpressionException {
        NodeList nodes = (NodeList) XPathFactory.newInstance()
                .newXPath()
                .evaluate(path, new InputSource(new File(pom).toURI().toString()), XPathConstants.NODESET);
        return IntStream.range(0, nodes.getLength())
                .mapToObj(i -> nodes.item(i).getTextContent().replace("fewbits-", ""))
                .toList();
    }
}
