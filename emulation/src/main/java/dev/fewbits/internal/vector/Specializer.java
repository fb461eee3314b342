package dev.fewbits.internal.vector;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.invoke.MethodHandles;
import java.util.LinkedHashMap;
import java.util.Objects;

/**
 * Gives each plan a loop of its own, by defining a template class again as a hidden class. The template keeps its plan in
 * static final fields, so the JIT drops every branch that the plan does not take and never mixes two plans' profiles.
 *
 * <p>A template has no lambdas, nested classes or switches over enums, all of which would refer to the original class.
 */
final class Specializer<P, L> {
    /** The loops kept for each template. The JVM unloads one that has been dropped. */
    static final int MOST_LOOPS = 256;

    private final Class<L> type;
    private final byte[] template;
    private final LinkedHashMap<P, L> loops = new LinkedHashMap<>(16, 0.75f, true);

    Specializer(Class<L> type, Class<? extends L> template) {
        this.type = type;
        try (InputStream file = template.getResourceAsStream(template.getSimpleName() + ".class")) {
            this.template = Objects.requireNonNull(file, template.getName()).readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The plan of the copy that is being initialized. */
    static <P> P planOf(MethodHandles.Lookup copy, Class<P> type) {
        try {
            return MethodHandles.classData(copy, "_", type);
        } catch (IllegalAccessException e) {
            throw new LinkageError("a template cannot read its plan", e);
        }
    }

    synchronized L loopFor(P plan) {
        L loop = loops.get(plan);
        if (loop == null) {
            loop = define(plan);
            loops.put(plan, loop);
            if (loops.size() > MOST_LOOPS) {
                loops.pollFirstEntry();
            }
        }
        return loop;
    }

    private L define(P plan) {
        try {
            Class<?> copy = MethodHandles.lookup()
                    .defineHiddenClassWithClassData(template, plan, true)
                    .lookupClass();
            return type.cast(copy.getDeclaredConstructor().newInstance());
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot specialize a loop for " + plan, e);
        }
    }
}
