package dev.fewbits.hip.internal.runtime;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodType;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Calls C functions. It uses no other fewbits class and has no nested one, because {@link CompilerProcess} takes it along. */
public final class NativeLibrary {
    private final String location;
    private final SymbolLookup symbols;
    private final Map<String, MethodHandle> handles = new ConcurrentHashMap<>();

    /** @throws IllegalArgumentException if it cannot be loaded */
    NativeLibrary(String location) {
        this.location = location;
        symbols = SymbolLookup.libraryLookup(location, Arena.global());
    }

    /** The name or path that loaded it. */
    String location() {
        return location;
    }

    /** The folder in which the system's loader found it, going by a function that it has. */
    Path folder(String function) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment info = arena.allocate(ValueLayout.ADDRESS, 4);
            new NativeLibrary("libdl.so.2").call("dladdr", find(function), info);
            return Path.of(textAt(info.get(ValueLayout.ADDRESS, 0)))
                    .toAbsolutePath()
                    .resolveSibling("");
        }
    }

    private MemorySegment find(String function) {
        return symbols.find(function)
                .orElseThrow(() -> new UnsatisfiedLinkError(location + " has no function " + function));
    }

    /** Calls a function that returns a status. Its parameters have the arguments' types: int, long, byte or pointer. */
    int call(String function, Object... arguments) {
        return (Integer) invoke(function, ValueLayout.JAVA_INT, arguments);
    }

    /** Calls a function that returns a C string. */
    String callForText(String function, Object... arguments) {
        return textAt((MemorySegment) invoke(function, ValueLayout.ADDRESS, arguments));
    }

    static String textAt(MemorySegment pointer) {
        return pointer.address() == 0
                ? ""
                : pointer.reinterpret(Integer.MAX_VALUE).getString(0);
    }

    private Object invoke(String function, MemoryLayout result, Object[] arguments) {
        MethodHandle handle = handles.computeIfAbsent(function, name -> link(name, result, arguments));
        try {
            return (Object) handle.invokeExact(arguments);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new IllegalStateException(function + " failed", e);
        }
    }

    private MethodHandle link(String function, MemoryLayout result, Object[] arguments) {
        MemoryLayout[] parameters =
                Stream.of(arguments).map(NativeLibrary::layoutOf).toArray(MemoryLayout[]::new);
        return Linker.nativeLinker()
                .downcallHandle(find(function), FunctionDescriptor.of(result, parameters))
                .asSpreader(Object[].class, arguments.length)
                .asType(MethodType.methodType(Object.class, Object[].class));
    }

    private static MemoryLayout layoutOf(Object argument) {
        return switch (argument) {
            case Integer _ -> ValueLayout.JAVA_INT;
            case Long _ -> ValueLayout.JAVA_LONG;
            case Byte _ -> ValueLayout.JAVA_BYTE;
            case MemorySegment _ -> ValueLayout.ADDRESS;
            default -> throw new IllegalArgumentException("cannot pass " + argument + " to C");
        };
    }
}
