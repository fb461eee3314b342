/** Tensors, schemes, GEMM and the Java backends. Start the JVM with {@code --add-modules jdk.incubator.vector} for speed. */
module dev.fewbits.emulation {
    requires transitive dev.fewbits.formats;
    requires static jdk.incubator.vector;

    exports dev.fewbits.backend;
    exports dev.fewbits.chips;
    exports dev.fewbits.gemm;
    exports dev.fewbits.layout;
    exports dev.fewbits.linear;
    exports dev.fewbits.quant;
    exports dev.fewbits.tensor;
    exports dev.fewbits.internal to
            dev.fewbits.sqnr,
            dev.fewbits.checkpoints,
            dev.fewbits.crosscheck,
            dev.fewbits.hip,
            dev.fewbits.testkit,
            dev.fewbits.nd4j;
    exports dev.fewbits.internal.rule to
            dev.fewbits.sqnr,
            dev.fewbits.crosscheck,
            dev.fewbits.hip,
            dev.fewbits.nd4j;
    exports dev.fewbits.internal.work to
            dev.fewbits.hip,
            dev.fewbits.models,
            dev.fewbits.sqnr,
            dev.fewbits.crosscheck;
    exports dev.fewbits.internal.gemm to
            dev.fewbits.sqnr,
            dev.fewbits.crosscheck,
            dev.fewbits.hip;

    uses dev.fewbits.backend.BackendProvider;
    uses dev.fewbits.backend.JavaBackends;
    uses dev.fewbits.quant.Quantizer;
    uses dev.fewbits.tensor.Caster;

    provides dev.fewbits.backend.JavaBackends with
            dev.fewbits.internal.engine.BuiltIn;
    provides dev.fewbits.quant.Quantizer with
            dev.fewbits.internal.engine.BuiltIn;
    provides dev.fewbits.tensor.Caster with
            dev.fewbits.internal.engine.BuiltIn;
}
