package dev.fewbits.internal.vector;

import static java.lang.classfile.ClassFile.ACC_PUBLIC;
import static java.lang.classfile.ClassFile.ACC_STATIC;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.INIT_NAME;
import static java.lang.constant.ConstantDescs.MTD_void;

import dev.fewbits.gemm.Gemm;
import dev.fewbits.internal.cpu.Tile;
import dev.fewbits.tensor.Tensor;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Consumer;

/**
 * Gives each plan a loop of its own, as a hidden class. A loop is an interface with one method, which takes an amount of
 * work first and returns an int. An instance belongs to one thread, and finds that thread's loops again without a lock.
 */
final class Loops {
    /** The loops that are kept. The JVM unloads one that has been dropped. */
    static final int MOST_LOOPS = 512;

    private static final int LONGEST_COMPILED = 8000;
    private static final long ELEMENTS_WORTH_WAITING = 1 << 19;
    private static final double PRODUCTS_WORTH_WAITING = 1 << 24;
    private static final LinkedHashMap<Plan, Written> KEPT = new LinkedHashMap<>(16, 0.75f, true);

    /** All that a loop is specialized for. Equal plans write the same loop. */
    interface Plan {
        /** Writes the loop, and returns its result. */
        Value write(Code code, Value count);
    }

    private record Written(Object loop, WarmUp warmUp) {}

    private final List<Plan> plans = new ArrayList<>();
    private final List<Object> loops = new ArrayList<>();
    private boolean isWorthWaiting;

    /** The loops of one thread's part in a product. */
    static Loops of(Gemm gemm) {
        Loops loops = new Loops();
        loops.isWorthWaiting = (double) gemm.m() * gemm.n() * gemm.k() >= PRODUCTS_WORTH_WAITING;
        return loops;
    }

    /** Says that the loops will work their way through a tensor, from this tile on. */
    void expect(Tensor tensor, Tile tile) {
        isWorthWaiting = tensor.size() - tile.firstIndex(tensor) >= ELEMENTS_WORTH_WAITING;
    }

    /** Only for a loop that may run twice on the same work, since its {@link WarmUp} may rehearse on that. */
    <L> L repeatable(Class<L> type, Plan plan) {
        int known = plans.indexOf(plan);
        if (known >= 0) {
            return type.cast(loops.get(known));
        }
        Written written = find(type, plan);
        written.warmUp.isWorthWaiting |= isWorthWaiting;
        plans.add(plan);
        loops.add(written.loop);
        return type.cast(written.loop);
    }

    /**
     * For a loop that changes its input. Its {@link WarmUp} may rehearse on {@code scratchCall}, in which each inner loop
     * must come round twice, or the JIT would compile it to run once and give up on real work.
     */
    <L> L rehearsed(Class<L> type, Plan plan, Consumer<L> scratchCall) {
        Written written = find(type, plan);
        L loop = type.cast(written.loop);
        if (isWorthWaiting) {
            written.warmUp.rehearseOn(() -> scratchCall.accept(loop));
        }
        return loop;
    }

    static <L> L shared(Class<L> type, Plan plan) {
        return type.cast(find(type, plan).loop);
    }

    private static synchronized Written find(Class<?> type, Plan plan) {
        Written written = KEPT.get(plan);
        if (written == null) {
            WarmUp warmUp = new WarmUp();
            written = new Written(define(type, plan, warmUp), warmUp);
            KEPT.put(plan, written);
        }
        if (KEPT.size() > MOST_LOOPS) {
            KEPT.pollFirstEntry();
        }
        return written;
    }

    private static Object define(Class<?> type, Plan plan, WarmUp warmUp) {
        Method method = type.getMethods()[0];
        List<Class<?>> parameters = List.of(method.getParameterTypes());
        MethodTypeDesc signature = Code.signature(int.class, parameters);
        ClassDesc self = ClassDesc.of(type.getName() + "$Written");
        List<Object> constants = new ArrayList<>();
        byte[] bytes = ClassFile.of().build(self, file -> {
            file.withInterfaceSymbols(Code.describe(type));
            file.withMethodBody(INIT_NAME, MTD_void, ACC_PUBLIC, Loops::writeConstructor);
            file.withMethodBody(
                    method.getName(),
                    signature,
                    ACC_PUBLIC,
                    out -> writeEntry(new Code(out, constants, parameters), warmUp, self, signature));
            file.withMethodBody("loop", signature, ACC_STATIC, out -> new Code(out, constants, parameters).write(plan));
        });
        assert isCompilable(bytes) : "the JIT would never compile the loop for " + plan;
        try {
            return MethodHandles.lookup()
                    .defineHiddenClassWithClassData(bytes, List.copyOf(constants), true)
                    .lookupClass()
                    .getDeclaredConstructor()
                    .newInstance();
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot define a loop for " + plan, e);
        }
    }

    private static boolean isCompilable(byte[] bytes) {
        return ClassFile.of().parse(bytes).methods().stream()
                .allMatch(method ->
                        method.findAttribute(Attributes.code()).orElseThrow().codeLength() <= LONGEST_COMPILED);
    }

    private static void writeConstructor(CodeBuilder out) {
        out.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void).return_();
    }

    /** Makes the calls that the warm-up asks for, and then the real one. */
    private static void writeEntry(Code code, WarmUp warmUp, ClassDesc self, MethodTypeDesc signature) {
        CodeBuilder out = code.out;
        Value count = code.count;
        List<Value> others = code.remainingParameters();
        Value calls = code.of(0).kept();
        Label top = out.newBoundLabel();
        Label done = out.newLabel();
        Value trial = code.constant(WarmUp.class, warmUp)
                .call(int.class, "rehearsal", calls, count)
                .kept();
        calls.set(calls.plus(1));
        trial.push();
        out.iflt(done);
        trial.push();
        others.forEach(Value::push);
        out.invokestatic(self, "loop", signature).pop().goto_(top).labelBinding(done);
        count.push();
        others.forEach(Value::push);
        out.invokestatic(self, "loop", signature).ireturn();
    }
}
