package dev.fewbits.models.internal.text;

import ai.djl.huggingface.tokenizers.jni.TokenizersLibrary;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Hugging Face's own tokenizer, through the binding that DJL ships. DJL's wrapper is left out: it reports its use over
 * the network, and may download a library. The native code is loaded when this class is first used.
 */
public final class NativeTokenizer implements AutoCloseable {
    private static @Nullable TokenizersLibrary library;

    private final TokenizersLibrary calls = load();
    private final long handle;

    private NativeTokenizer(String json) {
        handle = calls.createTokenizerFromString(json);
        calls.disableTruncation(handle);
        calls.disablePadding(handle);
    }

    /** Reads a tokenizer.json. */
    public static NativeTokenizer read(Path file) {
        try {
            return new NativeTokenizer(Files.readString(file));
        } catch (IOException e) {
            throw InputFiles.unreadable(file, e);
        } catch (UnavailableException e) {
            throw e;
        } catch (RuntimeException e) {
            throw new BadInputException("cannot read the tokenizer " + file + ": " + e.getMessage(), e);
        }
    }

    private static synchronized TokenizersLibrary load() {
        if (library == null) {
            String system = System.getProperty("os.name").toLowerCase(Locale.ROOT);
            String platform = (system.startsWith("win") ? "win" : system.startsWith("mac") ? "osx" : system) + "-"
                    + System.getProperty("os.arch").replace("amd64", "x86_64");
            List<String> files = system.startsWith("win")
                    ? List.of("libwinpthread-1.dll", "libgcc_s_seh-1.dll", "libstdc++-6.dll", "tokenizers.dll")
                    : List.of(System.mapLibraryName("tokenizers"));
            try {
                Path folder = Files.createTempDirectory("fewbits-tokenizer");
                folder.toFile().deleteOnExit();
                for (String file : files) {
                    try (InputStream bytes =
                            TokenizersLibrary.class.getResourceAsStream("/native/lib/" + platform + "/cpu/" + file)) {
                        if (bytes == null) {
                            throw new IOException("there is none for " + platform);
                        }
                        folder.resolve(file).toFile().deleteOnExit();
                        Files.copy(bytes, folder.resolve(file));
                    }
                    System.load(folder.resolve(file).toString());
                }
            } catch (IOException | UnsatisfiedLinkError e) {
                throw new UnavailableException("cannot load the tokenizer's library (" + e.getMessage()
                        + "): give token ids in place of text");
            }
            library = TokenizersLibrary.LIB;
        }
        return library;
    }

    public int[] encode(String text, boolean withSpecialTokens) {
        long encoding = calls.encode(handle, text, withSpecialTokens);
        try {
            return Arrays.stream(calls.getTokenIds(encoding))
                    .mapToInt(Math::toIntExact)
                    .toArray();
        } finally {
            calls.deleteEncoding(encoding);
        }
    }

    /** The tokens that the model expects before any text, such as Llama 3's first. */
    public int[] opening() {
        int[] marked = encode("a", true);
        int[] bare = encode("a", false);
        int start = 0;
        while (bare.length > 0 && start < marked.length && marked[start] != bare[0]) {
            start++;
        }
        return Arrays.copyOf(marked, start);
    }

    @Override
    public void close() {
        calls.deleteTokenizer(handle);
    }
}
