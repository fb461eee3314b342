package dev.fewbits.internal;

import java.util.ServiceLoader;

/** Finds the services by which a package calls code that depends on it, so that the packages stay a stack. */
public final class Services {
    private static final ClassValue<Object> PROVIDERS = new ClassValue<>() {
        @Override
        protected Object computeValue(Class<?> service) {
            for (Object provider : ServiceLoader.load(service, service.getClassLoader())) {
                return provider;
            }
            throw new IllegalStateException("META-INF/services/" + service.getName()
                    + " is missing: keep the service files of fewbits-emulation when you repackage it");
        }
    };

    private Services() {}

    public static <S> S get(Class<S> service) {
        return service.cast(PROVIDERS.get(service));
    }
}
