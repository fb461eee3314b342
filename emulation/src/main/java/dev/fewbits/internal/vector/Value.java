package dev.fewbits.internal.vector;

import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.OperatorInstruction;
import jdk.incubator.vector.VectorSpecies;

/** A number, an array or an object in a {@link Code}. It is an expression, evaluated at each use, unless it is {@link #kept}. */
final class Value {
    final Code code;
    final Class<?> type;
    private final Runnable push;
    private int slot = -1;

    Value(Code code, Class<?> type, Runnable push) {
        this.code = code;
        this.type = type;
        this.push = push;
    }

    Value(Code code, Class<?> type, int slot) {
        this(code, type, () -> code.out.loadLocal(TypeKind.from(type), slot));
        this.slot = slot;
    }

    void push() {
        push.run();
    }

    /** A new variable that has the present value. */
    Value kept() {
        Value variable = new Value(code, type, code.out.allocateLocal(TypeKind.from(type)));
        variable.set(this);
        return variable;
    }

    void set(Value value) {
        value.push();
        code.out.storeLocal(TypeKind.from(type), slot);
    }

    /** Pushes this, and goes on with more instructions. */
    private Value then(Class<?> result, Runnable instructions) {
        return new Value(code, result, () -> {
            push();
            instructions.run();
        });
    }

    /** Converts a number, or gives an object the type that a method declares. */
    Value as(Class<?> other) {
        return !type.isPrimitive() || type == other
                ? new Value(code, other, push)
                : then(other, () -> code.out.conversion(TypeKind.from(type), TypeKind.from(other)));
    }

    /** Tells the JIT an object's class, which it would otherwise guess from what other loops have done. */
    Value exactly(Class<?> exact, Class<?> declared) {
        Value cast = code.constant(Class.class, exact).call(Object.class, "cast", as(Object.class));
        return cast.then(declared, () -> code.out.checkcast(Code.describe(declared)));
    }

    Value call(Class<?> result, String name, Value... arguments) {
        Opcode invoke = type.isInterface() ? Opcode.INVOKEINTERFACE : Opcode.INVOKEVIRTUAL;
        return then(
                result,
                () -> code.out.invoke(
                        invoke, Code.describe(type), name, code.pushAll(result, arguments), type.isInterface()));
    }

    Value field(Class<?> fieldType, String name) {
        return then(fieldType, () -> code.out.getfield(Code.describe(type), name, Code.describe(fieldType)))
                .kept();
    }

    void setField(String name, Value value) {
        code.pushAll(void.class, this, value);
        code.out.putfield(Code.describe(type), name, Code.describe(value.type));
    }

    private Value apply(Opcode onInts, Opcode onLongs, Value other) {
        return then(type, () -> {
            other.as(type).push();
            code.out.with(OperatorInstruction.of(type == long.class ? onLongs : onInts));
        });
    }

    Value plus(Value other) {
        return apply(Opcode.IADD, Opcode.LADD, other);
    }

    Value plus(int number) {
        return number == 0 ? this : plus(code.of(number));
    }

    Value times(Value other) {
        return apply(Opcode.IMUL, Opcode.LMUL, other);
    }

    Value times(int number) {
        return times(code.of(number));
    }

    Value over(Value other) {
        return apply(Opcode.IDIV, Opcode.LDIV, other);
    }

    /** For an int that is not negative. */
    Value over(int powerOfTwo) {
        return apply(Opcode.ISHR, Opcode.ISHR, code.of(Integer.numberOfTrailingZeros(powerOfTwo)));
    }

    Value and(int mask) {
        return apply(Opcode.IAND, Opcode.LAND, code.of(mask));
    }

    Value min(Value other) {
        return code.callStatic(type, Math.class, "min", this, other);
    }

    /** An element of this array. */
    Value at(Value index) {
        return then(type.componentType(), () -> {
            index.push();
            code.out.arrayLoad(TypeKind.from(type.componentType()));
        });
    }

    void setAt(Value index, Value element) {
        code.pushAll(void.class, this, index, element);
        code.out.arrayStore(TypeKind.from(element.type));
    }

    /** A whole vector of this array's elements. */
    Vec load(Value index) {
        return load(Lanes.species(type.componentType(), Lanes.BITS), index);
    }

    Vec load(VectorSpecies<?> species, Value index) {
        return Vec.make(species, "fromArray", this, index);
    }

    /** Half a vector of this array's floats, as a vector of doubles. */
    Vec loadDoubles(Value index) {
        return load(Lanes.HALF_FLOATS, index).convert(Lanes.DOUBLES);
    }

    Vec broadcast(VectorSpecies<?> species) {
        return Vec.make(species, "broadcast", as(species.elementType()));
    }
}
