package dev.fewbits.checkpoints;

/** One tensor, and the checkpoint that must stay open while it is used. */
public record OpenTensor(Checkpoint checkpoint, Entry entry) implements AutoCloseable {
    @Override
    public void close() {
        checkpoint.close();
    }
}
