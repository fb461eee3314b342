package dev.fewbits.checkpoints.internal.hub;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Interruption;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Optional;
import java.util.UUID;

/**
 * One repository in the cache that Hugging Face's clients share: blobs under their hashes, a folder of links to them
 * for each commit, and a file for each branch that names its commit.
 */
final class HubCache {
    private final Path root;
    private final String name;

    HubCache(Path root, HubModel model) {
        this.root = root.toAbsolutePath();
        name = "models--" + model.repository().replace("/", "--");
    }

    Path folder() {
        return root.resolve(name);
    }

    Path snapshot(String commit) {
        return folder().resolve("snapshots").resolve(commit);
    }

    Path blob(String hash) {
        return folder().resolve("blobs").resolve(hash);
    }

    Path lock(String hash) {
        return root.resolve(".locks").resolve(name).resolve(hash + ".lock");
    }

    private Path reference(String revision) {
        return folder().resolve("refs").resolve(revision);
    }

    /** The commit that a revision stood for when it was last fetched. */
    Optional<String> commitOf(String revision) {
        try {
            String commit = Files.isRegularFile(reference(revision))
                    ? Files.readString(reference(revision)).strip()
                    : revision;
            return Optional.of(commit).filter(HubModel::isCommit);
        } catch (IOException e) {
            throw InputFiles.unreadable(reference(revision), e);
        }
    }

    void remember(String revision, String commit) {
        if (!commitOf(revision).equals(Optional.of(commit))) {
            replace(reference(revision), temporary -> Files.writeString(temporary, commit));
        }
    }

    void link(Path file, Path blob) {
        replace(file, temporary -> {
            try {
                Files.createSymbolicLink(temporary, file.resolveSibling("").relativize(blob));
            } catch (FileSystemException | UnsupportedOperationException e) {
                // Windows allows links only in developer mode.
                Files.copy(blob, temporary);
            }
        });
    }

    private interface Writing {
        void to(Path temporary) throws IOException;
    }

    private void replace(Path file, Writing writing) {
        Path temporary = file.resolveSibling("." + UUID.randomUUID() + ".tmp");
        try {
            Files.createDirectories(file.resolveSibling(""));
            try {
                writing.to(temporary);
                Files.move(temporary, file, StandardCopyOption.ATOMIC_MOVE);
            } finally {
                Files.deleteIfExists(temporary);
            }
        } catch (IOException e) {
            throw unwritable(e);
        }
    }

    BadInputException unwritable(IOException cause) {
        Interruption.check();
        return new BadInputException(
                "cannot write to the model cache " + root + ": " + InputFiles.reason(cause)
                        + ". Free some space, or set HF_HOME to another folder",
                cause);
    }
}
