package dev.fewbits.explain.internal.faults;

import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.formats.Format;
import dev.fewbits.internal.judge.Decoding;
import dev.fewbits.internal.judge.OperandAsRead;
import dev.fewbits.quant.Scheme;
import java.util.function.LongToDoubleFunction;

/** Takes FNUZ bytes for OCP, or the reverse. */
final class FnuzOcpMixup extends KnownFault {

    FnuzOcpMixup() {
        super(
                "fnuz-ocp-mixup",
                "MI300 reads FP8 as FNUZ and other chips as OCP, in which the same byte is twice as large. Use the chip's "
                        + "own type, or convert the bytes and double the scale exactly once ('fewbits convert').",
                "Put the bytes 0x80 and 0x7F into different rows: FNUZ makes NaN of 0x80, and OCP of 0x7F.");
    }

    @Override
    void inGemm(Variants variants) {
        for (boolean fnuz : new boolean[] {false, true}) {
            String reading = "the " + (fnuz ? "FNUZ" : "OCP") + " bytes of {} are read as " + (fnuz ? "OCP" : "FNUZ");
            variants.onOperands(
                    side -> CodeFormats.isFp8(side.format()) && CodeFormats.isFnuz(side.format()) == fnuz,
                    reading + ", which " + (fnuz ? "doubles" : "halves") + " them",
                    side -> side.withFormat(CodeFormats.twin(side.format())));
            variants.onOperands(
                    side -> CodeFormats.isFp8(side.format()) && CodeFormats.isFnuz(side.format()) == fnuz,
                    reading + ", with zero for those that are not finite there",
                    FnuzOcpMixup::asFiniteTwin);
        }
        for (float gain : new float[] {0.5f, 2}) {
            variants.onOperands(
                    side -> CodeFormats.isFp8(side.format()),
                    "the values of {} are " + (gain < 1 ? "halved" : "doubled")
                            + ", as by the other FP8 bias or a scale that a conversion adjusted wrongly",
                    side -> side.withScaling(scaling -> scaling.times(gain)));
        }
        if (CodeFormats.isFp8(variants.a().format())
                && CodeFormats.isFp8(variants.b().format())
                && CodeFormats.isFnuz(variants.a().format())
                        != CodeFormats.isFnuz(variants.b().format())) {
            variants.add(
                    "the FNUZ operand is read as OCP, and the OCP one as FNUZ",
                    replay -> replay.withSides(
                            replay.a().withFormat(CodeFormats.twin(variants.a().format())),
                            replay.b().withFormat(CodeFormats.twin(variants.b().format()))));
        }
    }

    @Override
    void inQuantizer(QuantizerDump dump, Forms forms) {
        Format format = dump.scheme().format();
        if (!CodeFormats.isFp8(format)) {
            return;
        }
        Format twin = CodeFormats.twin(format);
        forms.encoding(
                "the codes are " + twin + ", under scales that are right for " + format,
                encoding -> encoding.withFormat(twin));
        String options = dump.scheme().definition().substring(format.name().length());
        for (String max : new String[] {"", "/max=224"}) {
            OtherSchemes.ifPossible(() -> Scheme.parse(twin + options.replaceAll("/max=[^/]*", "") + max))
                    .ifPresent(other ->
                            forms.add("codes and scales are those of " + other, replay -> replay.withScheme(other)));
        }
    }

    private static OperandAsRead asFiniteTwin(OperandAsRead side) {
        Format twin = CodeFormats.twin(side.format());
        LongToDoubleFunction decode = Decoding.of(twin);
        return side.withFormat(twin).withEachCode(code -> Double.isFinite(decode.applyAsDouble(code)) ? code : 0);
    }
}
