package dev.fewbits.cli.terminal;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Standard output that remembers a failure, which a {@link PrintWriter} would hide. */
public final class StandardOutput extends OutputStream {
    private static final int TYPE_MASK = 0xF000;
    private static final int PIPE = 0x1000;
    private static final int SOCKET = 0xC000;

    private final OutputStream out = new FileOutputStream(FileDescriptor.out);
    private @Nullable IOException failure;

    @Override
    public void write(int oneByte) {
        write(new byte[] {(byte) oneByte}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        try {
            if (failure == null) {
                out.write(bytes, offset, length);
            }
        } catch (IOException e) {
            failure = e;
        }
    }

    /** Why results were lost, if they were. A reader that has seen enough, as {@code head} has, is no loss. */
    public Optional<String> loss() {
        return failure == null || isPipe(failure)
                ? Optional.empty()
                : Optional.of(String.valueOf(failure.getMessage()));
    }

    // The message is in the user's language, so the kind of file decides where the system tells it.
    private static boolean isPipe(IOException failure) {
        try {
            int type = (Integer) Files.getAttribute(Path.of("/dev/stdout"), "unix:mode") & TYPE_MASK;
            return type == PIPE || type == SOCKET;
        } catch (IOException | UnsupportedOperationException e) {
            return String.valueOf(failure.getMessage()).contains("pipe");
        }
    }
}
