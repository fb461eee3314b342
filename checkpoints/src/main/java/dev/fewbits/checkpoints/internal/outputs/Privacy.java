package dev.fewbits.checkpoints.internal.outputs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.Set;

/** Keeps what was private private. */
public final class Privacy {
    private Privacy() {}

    /** Takes from a new file or folder the rights of others that its original, or the one it replaces, does not give. */
    public static void inherit(Path original, Path created) throws IOException {
        if (!Files.exists(original)
                || !created.getFileSystem().supportedFileAttributeViews().contains("posix")) {
            return;
        }
        Set<PosixFilePermission> allowed = Files.getPosixFilePermissions(original);
        Set<PosixFilePermission> rights = Files.getPosixFilePermissions(created);
        if (rights.removeIf(right -> !right.name().startsWith("OWNER_") && !allowed.contains(right))) {
            Files.setPosixFilePermissions(created, rights);
        }
    }
}
