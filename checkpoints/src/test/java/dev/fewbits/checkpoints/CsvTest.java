package dev.fewbits.checkpoints;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.io.Writer;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class CsvTest {
    private static final String CLEAN = "f64[2, 3] [1.5, -2.0, 1234.25, 0.003, 0.0, 7.0]";

    @TempDir
    Path folder;

    private List<String> notes = List.of();

    private String read(String text, String description) throws IOException {
        return read(text.getBytes(UTF_8), description);
    }

    private String read(byte[] bytes, String description) throws IOException {
        try (OpenTensor open = Sources.openTensor(Files.write(folder.resolve("w.csv"), bytes) + description)) {
            notes = open.checkpoint().notes();
            Tensor tensor = open.entry().tensor();
            return tensor + " "
                    + Arrays.toString(LongStream.range(0, tensor.size())
                            .mapToDouble(tensor::get)
                            .toArray());
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "1.5,-2,1234.25\n3e-3,0,7\n",
                "1.5, -2, 1234.25,\r\n\r\n,,,\r\n.003, 0., +7,",
                "1,5;-2;1234,25\r3,00E-03;0;7",
                "1,5\t\u22122\t1.234,25\n0,003\t0\t7\n",
                "1,5;-2;1\u00a0234,25\n0,003;0;7\n",
                "\"1,5\",\"-2\",\"1234,25\"\n\"0,003\",0,7\n",
                "1.5,-2,\"1,234.25\"\n0.003,0,7\n",
                "  1.5   -2  1234.25\n  0.003  0  7\n",
                "1,5 -2 1234,25\n0,003 0 7\n",
                "| a | b | c |\n|---|---|---|\n| 1.5 | -2 | 1234.25 |\n| 0.003 | 0 | 7 |\n",
                "\ufeffsep=;\n1.5;-2;1234.25\n0.003;0;7\n",
                "Layer 3 weights,,\nExported,2024,\n\n\"first\ncolumn\",b,c\n1.5,-2,1234.25\n0.003,0,7\nEnd of report\n",
                "# from savetxt, 2 rows\n1.5 -2 1234.25\n0.003 0 7\n",
                ",0,1,2\n0,1.5,-2,1234.25\n1,0.003,0,7\n",
                "name,a,b,c\nrow 1,1.5,-2,1234.25\nname,a,b,c\nrow 2,0.003,0,7\n",
                ";;;\n;a;b;c\n;1,5;-2;1234,25\n;0,003;0;7\n",
                "tensor([[ 1.5000e+00, -2.0000e+00,\n  1234.25],\n        [ 3.0000e-03, 0., 7.]], device='cuda:0')",
                "#,a,b,c\n-,-,-,-\n#,a,b,c\n1,1.5,-2,1234.25\n2,0.003,0,7\n",
                "```csv\n１．５,-2,1234.25\n0.003,0,7\n```\n",
                "a,b,name,c,remark\n1.5,-2,x,1234.25,checked\n0.003,0,y,7,checked\n",
                ",a,b,c\n7,1.5,-2,1234.25\n3,0.003,0,7\n",
                "\"a\" \"b\" \"c\"\n\"4\" 1.5 -2 1234.25\n\"9\" 0.003 0 7\n",
                "Parameter containing:\ntensor([[1.5, -2.0, 1234.25],\n        [0.003, 0.0, 7.0]], requires_grad=True)\n",
                "[[1.5 -2. 1234.25]\n [0.003 0. 7.]]"
            })
    void readsAsTheCleanFile(String text) throws IOException {
        assertThat(read(text, "")).isEqualTo(CLEAN);
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-16", "x-UTF-16LE-BOM", "windows-1252"})
    void readsOtherEncodings(String encoding) throws IOException {
        String text = "Größe\tb\tc\r\n1,5\t-2\t1234,25\r\n0,003\t0\t7\r\n";
        assertThat(read(text.getBytes(Charset.forName(encoding)), "")).isEqualTo(CLEAN);
        assertThat(notes).singleElement().asString().endsWith("skipped the text on line 1");
    }

    static List<Arguments> refusals() {
        return List.of(
                Arguments.of("1,2,3\n4,5\n", "line 2 has 2 numbers, but another has 3"),
                Arguments.of("1,,3\n4,5,6\n", "line 1 has an empty cell"),
                Arguments.of("1,x,3\n4,5,6\n", "'x' on line 1 is no number"),
                Arguments.of("x,2,3\n4,5,6\n", "'x' on line 1 is no number"),
                Arguments.of("1.5\n#DIV/0!\n", "'#DIV/0!' on line 2"),
                Arguments.of("NA\n1.5\n", "'NA' on line 1"),
                Arguments.of("1.5;12%\n", "'12%' on line 1"),
                Arguments.of("1,5;2\n2.5;3\n", "write all numbers alike"),
                Arguments.of("1,234\t2\n", "::decimal=comma or ::decimal=point"),
                Arguments.of("k,v\na,1.5\nb,2.5\nTotal,4\n", "line 4 is a Total row"),
                Arguments.of("v,k\n1.5,a\n2.5,b\n4,Total\n", "line 4 is a Total row"),
                Arguments.of("v,k\n1.5,a\n2.5,3\n", "'a' on line 2"),
                Arguments.of("1.5f\n2.5\n", "'1.5f' on line 1"),
                Arguments.of("1.5\n\"\"\n2.5\n", "line 2 has an empty cell"),
                Arguments.of("1.5\nlost\n2.5\n", "'lost' on line 2"),
                Arguments.of("[[1, 2], [3]]", "has 1 numbers, but the first has 2"),
                Arguments.of("[1, , 2]", "empty cell"),
                Arguments.of("[1, 2] * 1e-3", "no part of the array"),
                Arguments.of("w\nabout 1.5\n2.5\n", "'about' on line 2"),
                Arguments.of("1e999\n", "beyond f64"),
                Arguments.of("tensor([1., 2., ..., 9.])", "were not printed"),
                Arguments.of("[[[1]], [[2]]]", "more than two axes"),
                Arguments.of("[[1, 2], [3, 4", "brackets do not pair up"),
                Arguments.of("a,b\n\n", "holds no numbers"));
    }

    @ParameterizedTest
    @MethodSource("refusals")
    void refusesWithTheCause(String text, String cause) {
        assertThatThrownBy(() -> read(text, ""))
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining("w.csv")
                .hasMessageContaining(cause);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            1,5/2,25              | decimal=comma   | f64[2, 1] [1.5, 2.25]
            1,5/2,25              | separator=comma | f64[2, 2] [1.0, 5.0, 2.0, 25.0]
            Gewicht/1,5/2         | decimal=comma   | f64[2, 1] [1.5, 2.0]
            1,234.5/2,500         | separator=tab   | f64[2, 1] [1234.5, 2500.0]
            1,234;2               | decimal=point   | f64[1, 2] [1234.0, 2.0]
            0,1/1.5,-2/3,4.5      | skip=1          | f64[2, 2] [1.5, -2.0, 3.0, 4.5]
            0,1/1.5,-2            | skip=0          | f64[2, 2] [0.0, 1.0, 1.5, -2.0]
            0/1.5/2.5             | skip=1          | f64[2, 1] [1.5, 2.5]
            a b/0 1.5 2/3 4 5     | labels=yes      | f64[2, 2] [1.5, 2.0, 4.0, 5.0]
            Title/1;0.5/2;0.25    | labels=no       | f64[2, 2] [1.0, 0.5, 2.0, 0.25]
            ,a/0.5,1.5/0.75,2     | labels=yes      | f64[2, 1] [1.5, 2.0]
            """)
    void whatCouldMeanTwoThingsIsRefusedUntilTheOptionSettlesIt(String lines, String option, String expected)
            throws IOException {
        String text = lines.replace('/', '\n');
        assertThatThrownBy(() -> read(text, ""))
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining("::" + option);
        assertThat(read(text, "::" + option)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            1,5/0,05                           | f64[2, 1] [1.5, 0.05]
            a,b/1,5/2,25                       | f64[2, 2] [1.0, 5.0, 2.0, 25.0]
            1, 5/2, 25                         | f64[2, 2] [1.0, 5.0, 2.0, 25.0]
            Title/""/w/1.5/2                   | f64[2, 1] [1.5, 2.0]
            0/0.5/1                            | f64[3, 1] [0.0, 0.5, 1.0]
            a,b/,kg/1,2.5                      | f64[1, 2] [1.0, 2.5]
            nan(snan)/-1.#INF/1.#QNAN/0x1.8p1  | f64[4, 1] [NaN, -Infinity, NaN, 3.0]
            [1, 2,]/[3, 4]                     | f64[2, 2] [1.0, 2.0, 3.0, 4.0]
            """)
    void whatCanMeanOnlyOneThingIsRead(String lines, String expected) throws IOException {
        assertThat(read(lines.replace('/', '\n'), "")).isEqualTo(expected);
    }

    @Test
    void utf16WithoutAByteOrderMarkMustBeNamed() throws IOException {
        byte[] text = "1.5;2".getBytes(Charset.forName("UTF-16LE"));
        assertThatThrownBy(() -> read(text, "")).hasMessageContaining("::encoding=utf-16le");
        assertThat(read(text, "::encoding=utf-16le")).isEqualTo("f64[1, 2] [1.5, 2.0]");
    }

    @ParameterizedTest
    @Tag("small-heap")
    @CsvSource({"-0.123456,3000", "7,1", "7,5000", "-0.123456,3000000"})
    void thirtyMegabytesFitASmallHeap(String number, int columns) throws IOException {
        long rows = 30_000_000 / (number.length() + 1) / columns;
        Path file = folder.resolve("large.csv");
        try (Writer out = Files.newBufferedWriter(file)) {
            for (long i = 1; i <= rows * columns; i++) {
                out.append(number).append(i % columns == 0 ? '\n' : ',');
            }
        }
        try (OpenTensor open = Sources.openTensor(file.toString())) {
            assertThat(open.entry().shape()).containsExactly(rows, columns);
            assertThat(open.entry().tensor().get(rows * columns - 1)).isEqualTo(Double.parseDouble(number));
        }
    }

    @Test
    void aStatedFormatHoldsTheValues() throws IOException {
        assertThat(read("0.1 nan -inf", "::bf16")).isEqualTo("bf16[1, 3] [0.10009765625, NaN, -Infinity]");
        assertThat(read("0.5 6", "::e2m1")).isEqualTo("e2m1[1, 2] [0.5, 6.0]");
        assertThatThrownBy(() -> read("0.5 5", "::e2m1")).hasMessageContaining("5.0 at index 1 is no e2m1 value");
        assertThatThrownBy(() -> read("70000", "::f16")).hasMessageContaining("is no f16 value");
    }

    @Test
    void aGapInASingleColumnIsToldOf() throws IOException {
        assertThat(read("1.5\n\n2.5\n\n", "")).isEqualTo("f64[2, 1] [1.5, 2.5]");
        assertThat(notes).singleElement().asString().contains("line 2 has no number");
    }

    @ParameterizedTest
    @ValueSource(strings = {"\r", "\"", "x\"", " ", "[", "-", "\uff11"})
    @Timeout(value = 20, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void aLongRunOfOneThingIsNotReadAgainForEachOfItsCharacters(String unit) {
        assertThatThrownBy(() -> read("1,2\n" + unit.repeat(300_000) + "3,4,5\n6,7\n", ""))
                .isInstanceOf(BadInputException.class);
    }
}
