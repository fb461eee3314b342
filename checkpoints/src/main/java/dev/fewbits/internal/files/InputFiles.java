package dev.fewbits.internal.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Interruption;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Maps files, and recognizes those that are often given by mistake. */
public final class InputFiles {
    private InputFiles() {}

    /** The whole file, read-only, for as long as the arena lives. */
    public static MemorySegment map(Path file, Arena arena) {
        if (Files.exists(file) && !Files.isRegularFile(file)) {
            throw new BadInputException(file + " is no regular file: save the data to one first");
        }
        try (FileChannel channel = FileChannel.open(file)) {
            MemorySegment bytes = channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), arena);
            if (bytes.byteSize() == 0) {
                throw new BadInputException(file + " is empty: download or write it again");
            }
            if (startsWith(bytes, "version https://git-lfs")) {
                throw new BadInputException(
                        file + " is a Git LFS pointer, not the data: run 'git lfs pull' in its repository");
            }
            return bytes;
        } catch (IOException e) {
            throw unreadable(file, e);
        }
    }

    public static boolean startsWith(MemorySegment bytes, String latin1) {
        return bytes.byteSize() >= latin1.length()
                && bytes.asSlice(0, latin1.length()).mismatch(MemorySegment.ofArray(latin1.getBytes(ISO_8859_1))) < 0;
    }

    /** The names in a folder, sorted. */
    public static List<String> list(Path folder) {
        try (Stream<Path> files = Files.list(folder)) {
            return files.map(file -> file.getFileName().toString()).sorted().toList();
        } catch (IOException e) {
            throw unreadable(folder, e);
        }
    }

    public static BadInputException unreadable(Path file, IOException cause) {
        Interruption.check();
        return new BadInputException("cannot read " + file + ": " + reason(cause), cause);
    }

    public static String reason(IOException failure) {
        return switch (failure) {
            case NoSuchFileException _ -> "there is no such file or folder; check the path";
            case AccessDeniedException _ -> "permission is denied; check who owns it";
            case FileAlreadyExistsException e -> "the file " + e.getFile() + " is in the way";
            case FileSystemException e when e.getReason() != null -> e.getReason();
            default ->
                Objects.requireNonNullElse(
                        failure.getMessage(), failure.getClass().getSimpleName());
        };
    }

    /** Reads mapped bytes, up to 2 GB of them, without copying them first. */
    public static InputStream stream(MemorySegment bytes) {
        return new BufferStream(bytes.asByteBuffer());
    }

    private static final class BufferStream extends InputStream {
        private final ByteBuffer bytes;

        BufferStream(ByteBuffer bytes) {
            this.bytes = bytes;
        }

        @Override
        public int read() {
            return bytes.hasRemaining() ? Byte.toUnsignedInt(bytes.get()) : -1;
        }

        @Override
        public int read(byte[] target, int offset, int length) {
            int count = Math.min(length, bytes.remaining());
            bytes.get(target, offset, count);
            return count == 0 && length > 0 ? -1 : count;
        }
    }
}
