package dev.fewbits.cli.options;

import dev.fewbits.checkpoints.Destination;
import dev.fewbits.checkpoints.Entry;
import dev.fewbits.checkpoints.OpenTensor;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;

/** The tensors that a command has opened, whose files stay mapped until it is done. */
public final class OpenTensors implements AutoCloseable {
    private static final String NUMBER = "[-+]?(\\d+\\.?\\d*|\\.\\d+)([eE][-+]?\\d+)?";

    private final Report report;
    private final List<OpenTensor> open = new ArrayList<>();

    public OpenTensors(Report report) {
        this.report = report;
    }

    public Entry entry(String tensor) {
        open.add(report.openTensor(tensor));
        return open.getLast().entry();
    }

    /** A plain tensor from a file, or a typed number as an f32 scalar. */
    public Tensor tensorOrNumber(String text) {
        return text.matches(NUMBER)
                ? Tensor.of(new float[] {Float.parseFloat(text)})
                : entry(text).tensor();
    }

    /** Refuses an output that would replace one of the inputs. */
    public void requireApartFrom(Destination destination) {
        open.forEach(tensor -> destination.requireApartFrom(tensor.checkpoint()));
    }

    /** Likewise for a report. */
    public void checkReport(ReportFile file) {
        file.check(open.stream().map(OpenTensor::checkpoint).toList());
    }

    @Override
    public void close() {
        open.forEach(OpenTensor::close);
    }
}
