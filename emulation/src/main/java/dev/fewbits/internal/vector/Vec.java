package dev.fewbits.internal.vector;

import static dev.fewbits.internal.vector.Lanes.COUNT;
import static dev.fewbits.internal.vector.Lanes.DOUBLES;
import static dev.fewbits.internal.vector.Lanes.FLOATS;
import static dev.fewbits.internal.vector.Lanes.INTS;

import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import jdk.incubator.vector.Vector;
import jdk.incubator.vector.VectorMask;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorOperators.Binary;
import jdk.incubator.vector.VectorOperators.Comparison;
import jdk.incubator.vector.VectorOperators.Conversion;
import jdk.incubator.vector.VectorSpecies;

/**
 * A vector in a {@link Code}. Each method writes one step of the Vector API. An operand of another species is
 * reinterpreted as this one's, and a number is broadcast.
 */
final class Vec {
    final Code code;
    private final VectorSpecies<?> species;
    private final Value local;
    private final boolean varies;

    /** The lanes in which a comparison holds. */
    record Mask(VectorSpecies<?> species, Value local) {
        private static Mask of(VectorSpecies<?> species, Value result) {
            return new Mask(
                    species,
                    result.exactly(species.maskType(), VectorMask.class).kept());
        }

        Mask and(Mask other) {
            return of(species, local.call(VectorMask.class, "and", other.local));
        }

        Value count() {
            return local.call(int.class, "trueCount");
        }
    }

    private Vec(VectorSpecies<?> species, Value local, boolean varies) {
        this.species = species;
        this.local = local;
        this.varies = varies;
        code = local.code;
    }

    private Vec(VectorSpecies<?> species, Value result) {
        this(species, result.exactly(species.vectorType(), publicClass(species)).kept(), false);
    }

    static Vec in(Value variable, VectorSpecies<?> species) {
        return new Vec(species, variable, false);
    }

    static Class<?> publicClass(VectorSpecies<?> species) {
        return species.vectorType().getSuperclass();
    }

    /** Calls a static factory that takes the species first. */
    static Vec make(VectorSpecies<?> species, String factory, Value... arguments) {
        Code code = arguments[0].code;
        Value[] all = Stream.concat(Stream.of(code.constant(VectorSpecies.class, species)), Stream.of(arguments))
                .toArray(Value[]::new);
        return new Vec(species, code.callStatic(publicClass(species), publicClass(species), factory, all));
    }

    Value call(Class<?> result, String name, Value... arguments) {
        return value().call(result, name, arguments);
    }

    Value value() {
        return varies ? local.exactly(species.vectorType(), local.type) : local;
    }

    private Vec step(String name, Value... arguments) {
        return new Vec(species, call(local.type, name, arguments));
    }

    private Value operand(Vec other) {
        return other.as(species).value().as(Vector.class);
    }

    /** A copy that may be {@link #set}, and so carried around a loop. */
    Vec variable() {
        return new Vec(species, local.kept(), true);
    }

    void set(Vec value) {
        local.set(value.as(species).local);
    }

    void store(Value array, Value index) {
        as(Lanes.species(array.type.componentType(), species.vectorBitSize()))
                .call(void.class, "intoArray", array, index)
                .push();
    }

    /** The same bits as other lanes, cut off or filled up with zeros. */
    Vec as(VectorSpecies<?> other) {
        return other.equals(species)
                ? this
                : new Vec(
                        other,
                        call(Vector.class, "reinterpretShape", code.constant(VectorSpecies.class, other), code.of(0)));
    }

    Vec bits() {
        return as(INTS);
    }

    Vec floats() {
        return as(FLOATS);
    }

    /** The same numbers as other lanes, as Java casts them. */
    Vec convert(VectorSpecies<?> other) {
        Value cast = code.constant(Conversion.class, Conversion.ofCast(species.elementType(), other.elementType()));
        return new Vec(
                other, call(Vector.class, "convertShape", cast, code.constant(VectorSpecies.class, other), code.of(0)));
    }

    /** The lower and the upper half of the lanes. */
    List<Vec> toDoubles() {
        VectorSpecies<?> half = Lanes.species(species.elementType(), Lanes.BITS / 2);
        return List.of(
                as(half).convert(DOUBLES),
                permute(lane -> lane | COUNT / 2).as(half).convert(DOUBLES));
    }

    Vec apply(Binary operator, Vec other) {
        return step("lanewise", code.constant(Binary.class, operator), operand(other));
    }

    /** Shifts by the same amount in every lane. */
    Vec apply(Binary shift, Value places) {
        return step("lanewise", code.constant(Binary.class, shift), places.as(species.elementType()));
    }

    Vec apply(Binary shift, int places) {
        return places == 0 ? this : apply(shift, code.of(places));
    }

    Vec add(Vec other) {
        return apply(VectorOperators.ADD, other);
    }

    Vec add(double number) {
        return add(code.broadcast(species, number));
    }

    Vec sub(Vec other) {
        return apply(VectorOperators.SUB, other);
    }

    Vec sub(double number) {
        return number == 0 ? this : sub(code.broadcast(species, number));
    }

    Vec mul(Vec other) {
        return apply(VectorOperators.MUL, other);
    }

    Vec mul(double number) {
        return number == 1 ? this : mul(code.broadcast(species, number));
    }

    Vec div(Vec other) {
        return apply(VectorOperators.DIV, other);
    }

    Vec fma(Vec factor, Vec addend) {
        Value operator = code.constant(VectorOperators.Ternary.class, VectorOperators.FMA);
        return step("lanewise", operator, operand(factor), operand(addend));
    }

    Vec min(Vec other) {
        return apply(VectorOperators.MIN, other);
    }

    Vec min(double number) {
        return min(code.broadcast(species, number));
    }

    Vec max(Vec other) {
        return apply(VectorOperators.MAX, other);
    }

    Vec max(double number) {
        return max(code.broadcast(species, number));
    }

    Vec and(Vec other) {
        return apply(VectorOperators.AND, other);
    }

    Vec and(double mask) {
        return and(code.broadcast(species, mask));
    }

    Vec or(Vec other) {
        return apply(VectorOperators.OR, other);
    }

    Vec xor(Vec other) {
        return apply(VectorOperators.XOR, other);
    }

    /** The bits of each float's magnitude, which sort as it does, with NaN last. */
    Vec magnitude() {
        return bits().and(Lanes.MAGNITUDE);
    }

    /** Turns sign and magnitude into two's complement less one, which sorts as the floats do, and back. */
    Vec key() {
        int top = species.elementSize() - 1;
        return xor(apply(VectorOperators.ASHR, top).and((double) ((1L << top) - 1)));
    }

    Mask is(Comparison comparison, Vec other) {
        Value operator = code.constant(Comparison.class, comparison);
        return Mask.of(species, call(VectorMask.class, "compare", operator, operand(other)));
    }

    Mask is(Comparison comparison, double number) {
        return is(comparison, code.broadcast(species, number));
    }

    /** The other's lanes where the mask holds, and otherwise these. */
    Vec blend(Vec other, Mask mask) {
        Vec own = as(mask.species);
        return own.step("blend", own.operand(other), mask.local).as(species);
    }

    Vec blend(double number, Mask mask) {
        return blend(code.broadcast(species, number), mask);
    }

    /** Gives each lane of 32 bits the value of another. */
    Vec permute(IntUnaryOperator sourceOfLane) {
        boolean changes = IntStream.range(0, COUNT).anyMatch(lane -> sourceOfLane.applyAsInt(lane) != lane);
        return changes ? code.lanes(sourceOfLane).select(this).as(species) : this;
    }

    private Vec select(Vec table) {
        return step("selectFrom", operand(table));
    }

    /** The entries at these indices, of a table whose length is a power of two. */
    Vec lookUp(int[] table) {
        if (table.length <= 2 * COUNT) {
            Vec lower = code.lanes(lane -> table[lane % table.length]);
            return table.length <= COUNT
                    ? select(lower)
                    : step("selectFrom", operand(lower), operand(code.lanes(lane -> table[COUNT + lane])));
        }
        // The JIT often leaves a gather boxed, and on AVX2 it is no faster.
        Value room = code.indices();
        store(room, code.of(0));
        code.repeat(
                code.of(COUNT),
                1,
                lane -> room.setAt(lane, code.constant(int[].class, table).at(room.at(lane))));
        return room.load(code.of(0));
    }

    Value largest() {
        return call(int.class, "reduceLanes", code.constant(VectorOperators.Associative.class, VectorOperators.MAX));
    }
}
