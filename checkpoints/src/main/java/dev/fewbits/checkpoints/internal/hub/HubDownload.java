package dev.fewbits.checkpoints.internal.hub;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.fewbits.backend.UnavailableException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.Map;
import java.util.Objects;

/** Brings one file of a commit into the cache. It appears there only once it is whole and matches its hash. */
final class HubDownload {
    /** A file lock belongs to the whole process, so its threads take turns here. */
    private static final Object IN_PROCESS = new Object();

    /** The hub serves larger files only through its Xet protocol. */
    private static final long MAX_BYTES = 50_000_000_000L;

    private final HubClient client;
    private final HubCache cache;
    private final String address;
    private final String file;
    private final DownloadListener progress;

    /** SHA-256 for a large file, Git's SHA-1 for a small one, and otherwise a name that proves nothing. */
    private final String hash;

    /** −1 if the hub does not say. */
    private final long size;

    private final boolean isHashed;
    private long reached;

    HubDownload(HubClient client, HubCache cache, String address, String file, DownloadListener progress) {
        this.client = client;
        this.cache = cache;
        this.address = address;
        this.file = file;
        this.progress = progress;
        HttpURLConnection head = client.retrying(HubClient.ATTEMPTS, () -> 0, () -> client.head(address));
        String tag = Objects.requireNonNullElse(
                        head.getHeaderField("X-Linked-Etag"), String.valueOf(head.getHeaderField("ETag")))
                .replaceAll("^W/|\"", "");
        isHashed = tag.matches("[0-9a-f]{40}|[0-9a-f]{64}");
        hash = isHashed
                ? tag
                : "unchecked-" + HexFormat.of().formatHex(digest("SHA-256").digest(address.getBytes(UTF_8)));
        boolean isRedirect = head.getHeaderField("Location") != null;
        size = head.getHeaderFieldLong("X-Linked-Size", isRedirect ? -1 : head.getContentLengthLong());
    }

    boolean isHashed() {
        return isHashed;
    }

    /** Returns the blob, having downloaded what was missing of it. */
    Path fetch() {
        Path blob = cache.blob(hash);
        synchronized (IN_PROCESS) {
            try {
                Files.createDirectories(blob.resolveSibling(""));
                Files.createDirectories(cache.lock(hash).resolveSibling(""));
                try (FileChannel lock = FileChannel.open(cache.lock(hash), CREATE, WRITE)) {
                    lock.lock();
                    if (!Files.exists(blob) || (size >= 0 && Files.size(blob) != size)) {
                        download(blob);
                    }
                }
            } catch (IOException e) {
                throw cache.unwritable(e);
            }
        }
        return blob;
    }

    private void download(Path blob) throws IOException {
        if (size > MAX_BYTES) {
            throw new UnavailableException(
                    file + " has " + size + " bytes, and the hub serves no more than 50 GB over plain HTTP: "
                            + "fetch the model with 'hf download', which fills the same cache");
        }
        // Python takes another kind of lock, so it must not write to the same partial file.
        Path partial = blob.resolveSibling(hash + ".fewbits.incomplete");
        try (FileChannel out = FileChannel.open(partial, CREATE, WRITE)) {
            client.retrying(HubClient.ATTEMPTS, () -> reached, () -> {
                receive(out);
                if (!matches(partial)) {
                    out.truncate(0);
                    throw new IOException(file + " arrives damaged: its size or hash is not what the hub states");
                }
                return partial;
            });
            out.force(true);
        }
        Files.move(partial, blob, StandardCopyOption.ATOMIC_MOVE);
    }

    private void receive(FileChannel out) throws IOException {
        long had = out.size();
        if (size >= 0 && had >= size) {
            return;
        }
        HttpURLConnection response = client.get(address, had == 0 ? Map.of() : Map.of("Range", "bytes=" + had + "-"));
        try {
            boolean resumes =
                    String.valueOf(response.getHeaderField("Content-Range")).startsWith("bytes " + had + "-");
            out.truncate(response.getResponseCode() == HttpURLConnection.HTTP_PARTIAL && resumes ? had : 0);
            out.position(out.size());
            long expected = size >= 0 || response.getContentLengthLong() < 0
                    ? size
                    : out.size() + response.getContentLengthLong();
            copy(response.getInputStream(), out, expected);
            if (out.size() < expected) {
                throw new IOException("the connection broke within " + file);
            }
        } finally {
            response.disconnect();
        }
    }

    private void copy(InputStream in, FileChannel out, long expected) throws IOException {
        byte[] buffer = new byte[1 << 18];
        long done = out.size();
        for (int count = in.read(buffer); count >= 0 && (expected < 0 || done <= expected); count = in.read(buffer)) {
            try {
                for (ByteBuffer bytes = ByteBuffer.wrap(buffer, 0, count); bytes.hasRemaining(); ) {
                    out.write(bytes);
                }
            } catch (IOException e) {
                throw cache.unwritable(e);
            }
            done += count;
            reached = Math.max(reached, done);
            progress.at(file, done, expected);
        }
    }

    private boolean matches(Path partial) throws IOException {
        long length = Files.size(partial);
        if (!isHashed || (size >= 0 && length != size)) {
            return size < 0 || length == size;
        }
        MessageDigest digest = digest(hash.length() == 40 ? "SHA-1" : "SHA-256");
        if (hash.length() == 40) {
            digest.update(("blob " + length + "\0").getBytes(UTF_8));
        }
        try (InputStream bytes = new DigestInputStream(Files.newInputStream(partial), digest)) {
            bytes.transferTo(OutputStream.nullOutputStream());
        }
        return HexFormat.of().formatHex(digest.digest()).equals(hash);
    }

    private static MessageDigest digest(String algorithm) {
        try {
            return MessageDigest.getInstance(algorithm);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every Java has " + algorithm, e);
        }
    }
}
