package dev.fewbits.sqnr;

/** Receives each element's exact value and error bound, from any thread. */
interface BoundSink {
    void put(long index, double exact, double bound);
}
