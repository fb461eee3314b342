package dev.fewbits.cli;

/**
 * Loads the Vector API into the running JVM. With {@code --add-modules} the JVM would print a warning, and could not use
 * its cache of linked classes. The launchers and the jar's manifest export the package that this needs.
 */
public final class VectorModule {
    private VectorModule() {}

    public static void load() {
        if (!Object.class.getModule().isExported("jdk.internal.module", VectorModule.class.getModule())) {
            return;
        }
        try {
            Class.forName("jdk.internal.module.Modules")
                    .getMethod("loadModule", String.class)
                    .invoke(null, "jdk.incubator.vector");
        } catch (ReflectiveOperationException e) {
            // The library then says that it runs on the scalar path, and how to get speed.
            System.getLogger("dev.fewbits").log(System.Logger.Level.DEBUG, "cannot load the Vector API", e);
        }
    }
}
