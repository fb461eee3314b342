package dev.fewbits.checkpoints.internal.containers;

import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.FloatFormat;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.formats.IntFormat;
import dev.fewbits.internal.Shapes;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The element types of safetensors, under their names in a header. */
public enum DType {
    BOOL(8, null),
    F4(4, Formats.E2M1),
    F6_E2M3(6, null),
    F6_E3M2(6, null),
    U8(8, Formats.UINT8),
    I8(8, Formats.INT8),
    F8_E5M2(8, Formats.E5M2),
    F8_E4M3(8, Formats.E4M3FN),
    F8_E8M0(8, Formats.E8M0),
    F8_E4M3FNUZ(8, Formats.E4M3FNUZ),
    F8_E5M2FNUZ(8, Formats.E5M2FNUZ),
    I16(16, IntFormat.signed(16)),
    U16(16, IntFormat.unsigned(16)),
    F16(16, Formats.F16),
    BF16(16, Formats.BF16),
    I32(32, Formats.INT32),
    U32(32, IntFormat.unsigned(32)),
    F32(32, Formats.F32),
    C64(64, null),
    F64(64, Formats.F64),
    I64(64, null),
    U64(64, null);

    public final int bits;

    @SuppressWarnings("ImmutableEnumChecker") // formats are immutable
    public final @Nullable Format format;

    DType(int bits, @Nullable Format format) {
        this.bits = bits;
        this.format = format;
    }

    public static DType parse(String name) {
        try {
            return valueOf(name);
        } catch (IllegalArgumentException e) {
            throw new BadInputException("its dtype '" + name + "' is none of " + Arrays.toString(values()), e);
        }
    }

    /** The type of whole bytes that means this format, if there is one. */
    public static Optional<DType> of(Format format) {
        return Arrays.stream(values())
                .filter(type -> type.bits >= Byte.SIZE && format.equals(type.format))
                .findFirst();
    }

    public boolean isFp8Element() {
        return this == F8_E4M3 || this == F8_E5M2 || this == F8_E4M3FNUZ || this == F8_E5M2FNUZ;
    }

    /** Whether this is a type that unquantized weights have. */
    public boolean isWideFloat() {
        return bits >= 16 && format instanceof FloatFormat;
    }

    /** Unlike the rows of a {@link Tensor}, those of a safetensors tensor are not padded. */
    public long byteSize(long[] shape) {
        long size = Shapes.size(shape);
        if (size > Long.MAX_VALUE / bits || size * bits % Byte.SIZE != 0) {
            throw new BadInputException(this + Arrays.toString(shape) + " is no possible number of whole bytes");
        }
        return size * bits / Byte.SIZE;
    }
}
