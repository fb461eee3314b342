/** jqwik arbitraries and assertions for numerics tests. */
module dev.fewbits.testkit {
    requires transitive dev.fewbits.sqnr;
    requires transitive net.jqwik.api;

    exports dev.fewbits.testkit;

    provides net.jqwik.api.SampleReportingFormat with
            dev.fewbits.internal.testkit.TensorReporting;
}
