package dev.fewbits.hip.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/**
 * Compiled code on disk, for any number of processes at once. A file appears whole or not at all, and starts with a
 * digest of its key and its code, so that a damaged or misplaced one is compiled again rather than launched.
 */
record CodeCache(Path folder) {
    private static final int DIGEST_BYTES = 32;

    // So that backends of one process wait for a kernel that another is compiling.
    private static final Map<Path, Lock> TURNS = new ConcurrentHashMap<>();

    byte[] get(String key, Supplier<byte[]> compile) {
        Path file = folder.resolve(HexFormat.of().formatHex(digest(key, new byte[0])));
        Lock turn = TURNS.computeIfAbsent(file, _ -> new ReentrantLock());
        turn.lock();
        try {
            return read(file, key).orElseGet(() -> {
                byte[] code = compile.get();
                write(file, key, code);
                return code;
            });
        } finally {
            turn.unlock();
        }
    }

    private static Optional<byte[]> read(Path file, String key) {
        byte[] stored;
        try {
            stored = Files.readAllBytes(file);
        } catch (IOException e) {
            return Optional.empty();
        }
        byte[] code = Arrays.copyOfRange(stored, Math.min(DIGEST_BYTES, stored.length), stored.length);
        boolean sound = Arrays.equals(Arrays.copyOf(stored, DIGEST_BYTES), digest(key, code));
        return sound ? Optional.of(code) : Optional.empty();
    }

    private void write(Path file, String key, byte[] code) {
        try {
            Path draft = Files.createTempFile(Files.createDirectories(folder), "draft", "");
            try {
                Files.write(draft, digest(key, code));
                Files.write(draft, code, StandardOpenOption.APPEND);
                Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
            } finally {
                Files.deleteIfExists(draft);
            }
        } catch (IOException e) {
            System.getLogger("dev.fewbits")
                    .log(
                            System.Logger.Level.WARNING,
                            "Cannot keep a compiled kernel in " + folder + " (" + e + "): set FEWBITS_KERNEL_CACHE");
        }
    }

    private static byte[] digest(String key, byte[] code) {
        try {
            MessageDigest sha = MessageDigest.getInstance("SHA-256");
            sha.update(key.getBytes(UTF_8));
            return sha.digest(code);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-256", e);
        }
    }
}
