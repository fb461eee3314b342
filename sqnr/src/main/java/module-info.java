/** Measuring, bounding, predicting and lowering quantization error. */
module dev.fewbits.sqnr {
    requires transitive dev.fewbits.emulation;
    requires commons.math3;

    exports dev.fewbits.gptq;
    exports dev.fewbits.noise;
    exports dev.fewbits.sqnr;
    exports dev.fewbits.transforms;
    exports dev.fewbits.internal.judge to
            dev.fewbits.crosscheck,
            dev.fewbits.testkit;
    exports dev.fewbits.internal.samples to
            dev.fewbits.crosscheck,
            dev.fewbits.testkit;
}
