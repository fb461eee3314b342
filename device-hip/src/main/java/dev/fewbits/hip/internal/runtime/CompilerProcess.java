package dev.fewbits.hip.internal.runtime;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * The child JVM that calls hiprtc or NVRTC. hiprtc kills its process on an architecture or an instruction that it does
 * not know. Only this class and {@link NativeLibrary} are on the child's class path.
 */
final class CompilerProcess {
    static final String SOURCE = "kernel.hip";
    static final String CODE = "kernel.bin";

    /** The exit status for source that the compiler turned down in good order. */
    static final int REJECTED = 3;

    private CompilerProcess() {}

    /** Arguments: the library, {@code hiprtc} or {@code nvrtc}, the folder that holds the source, and the options. */
    public static void main(String[] arguments) throws IOException {
        NativeLibrary library = new NativeLibrary(arguments[0]);
        String api = arguments[1];
        Path folder = Path.of(arguments[2]);
        Arena arena = Arena.global();
        MemorySegment handle = arena.allocate(JAVA_LONG);
        MemorySegment source = arena.allocateFrom(Files.readString(folder.resolve(SOURCE)));
        require(library.call(api + "CreateProgram", handle, source, arena.allocateFrom(SOURCE), 0, 0L, 0L));
        long program = handle.get(JAVA_LONG, 0);
        long[] options = Stream.of(arguments)
                .skip(3)
                .mapToLong(option -> arena.allocateFrom(option).address())
                .toArray();
        int status =
                library.call(api + "CompileProgram", program, options.length, arena.allocateFrom(JAVA_LONG, options));
        if (status == 0) {
            Files.write(
                    folder.resolve(CODE),
                    fetch(library, api.equals("nvrtc") ? "nvrtcGetCUBIN" : "hiprtcGetCode", program));
        } else {
            System.out.println(library.callForText(api + "GetErrorString", status));
            System.out.println(new String(fetch(library, api + "GetProgramLog", program), UTF_8).replace("\0", ""));
        }
        // The compilers' exit handlers have nothing to save, and have been known to crash.
        Runtime.getRuntime().halt(status == 0 ? 0 : REJECTED);
    }

    private static byte[] fetch(NativeLibrary library, String getter, long program) {
        MemorySegment size = Arena.global().allocate(JAVA_LONG);
        require(library.call(getter + "Size", program, size));
        long bytes = size.get(JAVA_LONG, 0);
        MemorySegment data = Arena.global().allocate(bytes + 1);
        require(library.call(getter, program, data));
        return data.asSlice(0, bytes).toArray(JAVA_BYTE);
    }

    private static void require(int status) {
        if (status != 0) {
            throw new IllegalStateException("the compiler library gives status " + status);
        }
    }
}
