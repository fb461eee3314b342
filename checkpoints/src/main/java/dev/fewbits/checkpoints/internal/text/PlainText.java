package dev.fewbits.checkpoints.internal.text;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.text.Normalizer;
import java.util.regex.Pattern;

/** Decodes text in the encodings that editors, shells and spreadsheets save it in. */
public final class PlainText {
    private static final int SAMPLE_BYTES = 4096;

    /** The digits and signs that East Asian keyboards type. */
    private static final Pattern FULL_WIDTH = Pattern.compile("[\\uff0b-\\uff19]+");

    private PlainText() {}

    /** Whether the start of a file has none of the control characters that binary data is full of. */
    public static boolean isText(MemorySegment bytes) {
        return decode(bytes.asSlice(0, Math.min(bytes.byteSize(), SAMPLE_BYTES)))
                .chars()
                .allMatch(c -> c >= ' ' || c == '\t' || c == '\n');
    }

    /** The text with every line ending as \n, and without byte order marks and invisible characters. */
    public static String decode(MemorySegment bytes) {
        return FULL_WIDTH
                .matcher(inItsEncoding(bytes.toArray(ValueLayout.JAVA_BYTE)))
                .replaceAll(wide -> Normalizer.normalize(wide.group(), Normalizer.Form.NFKC))
                .replaceAll("(?<!\r)\r*+\n|[\r\f\\u0085\\u2028\\u2029]", "\n")
                .replaceAll("[\\ufeff\\u200b\\u200e\\u200f\\x1a]", "");
    }

    private static String inItsEncoding(byte[] bytes) {
        if (bytes.length >= 2 && (bytes[0] ^ bytes[1]) == 1 && (bytes[0] | 1) == -1) {
            return new String(bytes, UTF_16);
        }
        if (bytes.length >= 4 && (isAsciiInUtf16(bytes, 0) || isAsciiInUtf16(bytes, 1))) {
            return new String(bytes, bytes[0] == 0 ? UTF_16BE : UTF_16LE);
        }
        try {
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
        } catch (CharacterCodingException e) {
            return new String(bytes, Charset.forName("windows-1252"));
        }
    }

    private static boolean isAsciiInUtf16(byte[] bytes, int low) {
        return bytes[low] > 0 && bytes[low + 2] > 0 && bytes[1 - low] == 0 && bytes[3 - low] == 0;
    }
}
