package dev.fewbits.hip.internal.runtime;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Labels;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** What the environment says about the GPU to use. A blank variable counts as unset. */
public record Settings(Map<String, String> environment) {
    /** Which kernels may be chosen. */
    public enum Kernels {
        AUTO,
        /** The first that fits, however small the tensor. */
        FASTEST,
        PORTABLE;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    Optional<String> get(String variable) {
        return Optional.ofNullable(environment.get(variable)).map(String::strip).filter(value -> !value.isEmpty());
    }

    int device() {
        String value = get("FEWBITS_GPU").orElse("0");
        if (!value.matches("\\d{1,6}")) {
            throw new BadInputException("FEWBITS_GPU is '" + value + "': use a device's number, counted from 0");
        }
        return Integer.parseInt(value);
    }

    public Kernels kernels() {
        return Labels.parse("FEWBITS_GPU_KERNELS", get("FEWBITS_GPU_KERNELS").orElse("auto"), Kernels.values());
    }

    Path cacheFolder() {
        Path caches = get("XDG_CACHE_HOME").map(Path::of).orElse(Path.of(System.getProperty("user.home"), ".cache"));
        return get("FEWBITS_KERNEL_CACHE").map(Path::of).orElse(caches.resolve("fewbits/kernels"));
    }
}
