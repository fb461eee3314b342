package dev.fewbits.hip;

import dev.fewbits.backend.Backend;
import dev.fewbits.backend.BackendProvider;

/** Offers {@link HipBackend} under the name {@code hip}. */
public final class HipProvider implements BackendProvider {
    /** For {@link java.util.ServiceLoader}. */
    public HipProvider() {}

    @Override
    public String name() {
        return HipBackend.NAME;
    }

    @Override
    public Backend open() {
        return HipBackend.open();
    }
}
