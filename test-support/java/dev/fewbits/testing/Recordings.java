package dev.fewbits.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Assumptions;

/** Outputs recorded on real GPUs, read from the folder that the property {@code fewbits.recordings} names. */
public final class Recordings {
    /** One dot product: the result is the accumulator {@code start} plus a · b. */
    public static final class Dot {
        public final String formatA;
        public final String formatB;
        public final float[] a;
        public final float[] b;
        public final float start;
        public final int resultBits;

        private Dot(String line) {
            String[] words = line.split(" ", -1);
            int k = Integer.parseInt(words[2]);
            float[] values = new float[2 * k + 1];
            for (int i = 0; i < values.length; i++) {
                values[i] = Float.intBitsToFloat(Integer.parseUnsignedInt(words[3 + i], 16));
            }
            formatA = words[0];
            formatB = words[1];
            a = Arrays.copyOfRange(values, 0, k);
            b = Arrays.copyOfRange(values, k, 2 * k);
            start = values[2 * k];
            resultBits = Integer.parseUnsignedInt(words[2 * k + 4], 16);
        }
    }

    private Recordings() {}

    /** Skips the calling test if no folder was named. */
    private static Path folder() {
        String folder = System.getProperty("fewbits.recordings", "");
        Assumptions.assumeFalse(folder.isEmpty(), "no recordings: pass -Dfewbits.recordings=FOLDER");
        return Path.of(folder);
    }

    public static List<Dot> dots(String file) {
        return lines(file).stream().map(Dot::new).toList();
    }

    /** The records of one GPU or instruction, in a file whose lines start with that and give operands as f32 words. */
    public static List<Dot> dots(String file, String gpu) {
        return lines(file).stream()
                .map(line -> line.split(" ", 3))
                .filter(words -> words[0].equals(gpu))
                .map(words -> {
                    String[] hex = words[2].split("[ ,]", -1);
                    return new Dot(
                            words[1] + " " + words[1] + " " + (hex.length / 2 - 1) + " " + String.join(" ", hex));
                })
                .toList();
    }

    /** The records of a file that gives operands in their own codes, each as its instruction, format, A, B, c and d. */
    public static List<String[]> coded(String file) {
        return lines(file).stream()
                .filter(line -> !line.startsWith("#"))
                .map(line -> line.split(" ", -1))
                .toList();
    }

    private static List<String> lines(String file) {
        try (InputStream bytes = Files.newInputStream(folder().resolve(file))) {
            byte[] text = file.endsWith(".gz") ? new GZIPInputStream(bytes).readAllBytes() : bytes.readAllBytes();
            return new String(text, UTF_8).lines().toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The bytes of a tensor among the whole products recorded on an H200. */
    public static byte[] h200(String name) {
        try {
            byte[] file = Files.readAllBytes(folder().resolve("h200-cublaslt.safetensors"));
            int start = Long.BYTES
                    + (int) ByteBuffer.wrap(file).order(ByteOrder.LITTLE_ENDIAN).getLong();
            Matcher range = Pattern.compile('"' + Pattern.quote(name) + "\":\\{[^}]*\"data_offsets\":\\[(\\d+),(\\d+)]")
                    .matcher(new String(file, 0, start, UTF_8));
            if (!range.find()) {
                throw new IllegalArgumentException("no tensor " + name);
            }
            return Arrays.copyOfRange(
                    file, start + Integer.parseInt(range.group(1)), start + Integer.parseInt(range.group(2)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
