package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.INTS;

import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.constant.DynamicConstantDesc;
import java.lang.constant.MethodTypeDesc;
import java.nio.IntBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;
import jdk.incubator.vector.VectorSpecies;

/**
 * A method that is being written. Java code that computes with its {@link Value}s and {@link Vec}s runs once, and leaves
 * those steps behind as bytecode. So a loop is built from small functions, yet no vector crosses a call, where the JIT
 * might allocate it.
 */
final class Code {
    final CodeBuilder out;

    /** The first parameter: the amount of work. */
    final Value count;

    private final List<Object> constants;
    private final Deque<Value> parameters = new ArrayDeque<>();

    /** The constant vectors, which are made once, before the loop. */
    private final Map<Object, Value> invariants = new HashMap<>();

    private final List<Runnable> prologue = new ArrayList<>();
    private final Deque<Label> exits = new ArrayDeque<>();
    private final Label prologueStart;
    private final Label bodyStart;
    private boolean hasBegun;

    Code(CodeBuilder out, List<Object> constants, List<Class<?>> types) {
        this.out = out;
        this.constants = constants;
        types.forEach(type -> parameters.add(new Value(this, type, out.parameterSlot(parameters.size()))));
        count = parameter();
        prologueStart = out.newLabel();
        bodyStart = out.newLabel();
    }

    static ClassDesc describe(Class<?> type) {
        return ClassDesc.ofDescriptor(type.descriptorString());
    }

    static MethodTypeDesc signature(Class<?> result, List<Class<?>> parameters) {
        List<ClassDesc> described = new ArrayList<>();
        parameters.forEach(type -> described.add(describe(type)));
        return MethodTypeDesc.of(describe(result), described);
    }

    /** Writes the whole method. Its prologue stands last, since only then is it known. */
    void write(Loops.Plan plan) {
        plan.write(this, count).push();
        out.ireturn().labelBinding(prologueStart);
        prologue.forEach(Runnable::run);
        out.goto_(bodyStart);
    }

    /** What was written so far is all that a call on no work does. */
    private void begin() {
        if (!hasBegun) {
            hasBegun = true;
            returnUnless(Opcode.IFNE, count, count);
            out.goto_(prologueStart).labelBinding(bodyStart);
        }
    }

    private Value invariant(Object key, Class<?> type, Supplier<Value> value) {
        begin();
        return invariants.computeIfAbsent(key, unknown -> {
            Value variable = new Value(this, type, out.allocateLocal(TypeKind.from(type)));
            prologue.add(() -> variable.set(value.get()));
            return variable;
        });
    }

    private Vec invariant(Object key, VectorSpecies<?> species, Supplier<Vec> value) {
        return Vec.in(invariant(key, Vec.publicClass(species), () -> value.get().value()), species);
    }

    /** Room for a vector of a table's indices. */
    Value indices() {
        return invariant(
                "indices",
                int[].class,
                () -> new Value(this, int[].class, () -> out.loadConstant(COUNT).newarray(TypeKind.INT)));
    }

    /** The method's next parameter. */
    Value parameter() {
        return parameters.remove();
    }

    List<Value> remainingParameters() {
        return List.copyOf(parameters);
    }

    Value of(int number) {
        return of(int.class, number);
    }

    /** A number of a primitive type, which must hold it exactly. */
    Value of(Class<?> type, double number) {
        return new Value(this, type, () -> {
            switch (TypeKind.from(type)) {
                case FLOAT -> out.loadConstant((float) number);
                case DOUBLE -> out.loadConstant(number);
                case LONG -> out.loadConstant((long) number);
                default -> out.loadConstant((int) number);
            }
        });
    }

    /** An object that the JIT takes for a constant. */
    Value constant(Class<?> type, Object object) {
        if (!constants.contains(object)) {
            constants.add(object);
        }
        DynamicConstantDesc<?> entry = DynamicConstantDesc.ofNamed(
                ConstantDescs.BSM_CLASS_DATA_AT, "_", describe(type), constants.indexOf(object));
        return new Value(this, type, () -> out.ldc(entry));
    }

    Value callStatic(Class<?> result, Class<?> owner, String name, Value... arguments) {
        return new Value(this, result, () -> out.invokestatic(describe(owner), name, pushAll(result, arguments)));
    }

    /** Pushes a call's arguments, and returns its signature. */
    MethodTypeDesc pushAll(Class<?> result, Value... arguments) {
        List<Class<?>> types = new ArrayList<>();
        for (Value argument : arguments) {
            argument.push();
            types.add(argument.type);
        }
        return signature(result, types);
    }

    Vec broadcast(VectorSpecies<?> species, double number) {
        return invariant(
                List.of(species, number),
                species,
                () -> of(species.elementType(), number).broadcast(species));
    }

    /** A constant vector of ints. */
    Vec lanes(IntUnaryOperator ofLane) {
        int[] values = new int[COUNT];
        Arrays.setAll(values, ofLane);
        return invariant(
                IntBuffer.wrap(values),
                INTS,
                () -> constant(int[].class, values).load(INTS, of(0)));
    }

    /** {@code for (int i = 0; i < end; i += step)}. */
    void repeat(Value end, int step, Consumer<Value> body) {
        repeat(of(0), end, step, body);
    }

    void repeat(Value start, Value end, int step, Consumer<Value> body) {
        begin();
        Value limit = end.kept();
        Value index = start.kept();
        Label top = out.newBoundLabel();
        Label done = out.newLabel();
        pushAll(void.class, index, limit);
        out.if_icmpge(done);
        exits.push(done);
        body.accept(index);
        exits.pop();
        index.set(index.plus(step));
        out.goto_(top).labelBinding(done);
    }

    /**
     * Keeps the JIT from loading later operands early, for which AVX2 lacks the registers. It is an exit from the innermost
     * loop that is never taken, given a number that is not negative and that the JIT cannot foresee.
     */
    void fence(Value number) {
        number.and(Integer.MIN_VALUE).push();
        out.ifne(exits.element());
    }

    void returnIf(Value nonZero, Value result) {
        returnUnless(Opcode.IFEQ, nonZero, result);
    }

    private void returnUnless(Opcode test, Value number, Value result) {
        Label goOn = out.newLabel();
        number.push();
        out.branch(test, goOn);
        result.push();
        out.ireturn().labelBinding(goOn);
    }
}
