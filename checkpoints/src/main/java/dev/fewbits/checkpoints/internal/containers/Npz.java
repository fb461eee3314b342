package dev.fewbits.checkpoints.internal.containers;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.Interruption;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;

/** Reads NumPy's zip of npy files: stored arrays where they lie in the file, and compressed ones into memory. */
public final class Npz {
    public static final String MAGIC = "PK\3\4";

    private static final String SUFFIX = ".npy";
    private static final int LOCAL_HEADER_BYTES = 30;
    /** Deflate cannot do better, so an archive that claims more is broken or has overlapping members. */
    private static final int HIGHEST_RATIO = 1040;

    private Npz() {}

    public static void read(Path file, MemorySegment bytes, SegmentAllocator memory, Contents into) {
        try (ZipFile zip = new ZipFile(file.toFile())) {
            if (zip.size() > Limits.TENSORS) {
                throw new BadInputException(
                        file + " has more than " + Limits.TENSORS + " members, which is the limit: split it");
            }
            List<? extends ZipEntry> members = zip.stream().toList();
            requireArrays(file, members);
            if (members.stream().mapToDouble(ZipEntry::getSize).sum() > (double) bytes.byteSize() * HIGHEST_RATIO) {
                throw new ZipException("its members claim more bytes than it can hold");
            }
            Npy.NoNumbers skipped = null;
            long next = 0;
            for (ZipEntry member : members) {
                long start = dataStart(bytes, next, member);
                next = start < 0 ? -1 : start + member.getCompressedSize();
                if (isArray(member)) {
                    MemorySegment npy = start >= 0 && member.getMethod() == ZipEntry.STORED
                            ? bytes.asSlice(start, member.getCompressedSize())
                            : unpack(zip, member, memory);
                    String name = member.getName().substring(0, member.getName().length() - SUFFIX.length());
                    try {
                        into.add(Npy.read(name, npy, file + "#" + name, memory));
                    } catch (Npy.NoNumbers e) {
                        skipped = e;
                        into.notes().add("skipped '" + name + "' in " + file + ", which holds no real numbers");
                    }
                } else if (!member.isDirectory()) {
                    into.notes().add("ignored " + member.getName() + " in " + file + ", which is no npy file");
                }
            }
            if (skipped != null && into.tensors().isEmpty()) {
                throw skipped;
            }
        } catch (IOException e) {
            throw new BadInputException(
                    "cannot read " + file + " as npz: " + InputFiles.reason(e)
                            + ". It may be truncated: download it or write it again with numpy.savez",
                    e);
        }
    }

    private static boolean isArray(ZipEntry member) {
        return member.getName().endsWith(SUFFIX) && !member.getName().startsWith("__MACOSX/");
    }

    private static void requireArrays(Path file, List<? extends ZipEntry> members) {
        if (members.stream().anyMatch(member -> member.getName().endsWith("data.pkl"))) {
            throw Pickles.refusal(file.toString());
        }
        if (members.stream().noneMatch(Npz::isArray)) {
            throw new BadInputException(
                    file + " is a zip archive without npy files: unpack it, or if it is a spreadsheet save it as CSV");
        }
    }

    /** Where a member's bytes start if its header lies at {@code at}, which ZipFile does not tell. Otherwise −1. */
    private static long dataStart(MemorySegment bytes, long at, ZipEntry member) {
        byte[] name = member.getName().getBytes(UTF_8);
        long nameStart = at + LOCAL_HEADER_BYTES;
        if (at < 0
                || nameStart + name.length > bytes.byteSize()
                || !InputFiles.startsWith(bytes.asSlice(at), MAGIC)
                || Short.toUnsignedInt(bytes.get(JAVA_SHORT_UNALIGNED, at + 26)) != name.length
                || !Arrays.equals(bytes.asSlice(nameStart, name.length).toArray(JAVA_BYTE), name)) {
            return -1;
        }
        long start = nameStart + name.length + Short.toUnsignedInt(bytes.get(JAVA_SHORT_UNALIGNED, at + 28));
        return member.getCompressedSize() <= bytes.byteSize() - start ? start : -1;
    }

    private static MemorySegment unpack(ZipFile zip, ZipEntry member, SegmentAllocator memory) throws IOException {
        MemorySegment target = memory.allocate(member.getSize(), Long.BYTES);
        CRC32 checksum = new CRC32();
        byte[] buffer = new byte[1 << 16];
        long done = 0;
        try (InputStream in = zip.getInputStream(member)) {
            for (int count = in.read(buffer);
                    count >= 0 && done + count <= target.byteSize();
                    count = in.read(buffer)) {
                MemorySegment.copy(buffer, 0, target, JAVA_BYTE, done, count);
                Interruption.check();
                checksum.update(buffer, 0, count);
                done += count;
            }
        }
        if (done != target.byteSize() || checksum.getValue() != member.getCrc()) {
            throw new ZipException(member.getName() + " does not match its checksum");
        }
        return target;
    }
}
