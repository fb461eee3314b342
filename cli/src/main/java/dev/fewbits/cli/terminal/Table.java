package dev.fewbits.cli.terminal;

import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Columns of text, made safe for a terminal. A heading that starts with {@code >} is that of a right-aligned column. */
public final class Table {
    /** One very long name must not widen every row. */
    private static final int MAX_PADDED_WIDTH = 100;

    private final List<String[]> rows = new ArrayList<>();
    private final boolean[] rightAligned;
    private final int[] widths;

    public Table(String... headings) {
        rightAligned = new boolean[headings.length];
        widths = new int[headings.length];
        Object[] titles = new Object[headings.length];
        for (int column = 0; column < headings.length; column++) {
            rightAligned[column] = headings[column].startsWith(">");
            titles[column] = headings[column].substring(rightAligned[column] ? 1 : 0);
        }
        row(titles);
    }

    /** Adds a row with one cell for each heading. */
    public Table row(Object... cells) {
        String[] texts = new String[widths.length];
        for (int column = 0; column < texts.length; column++) {
            texts[column] = SafeText.terminal(
                    cells[column] instanceof long[] shape ? Arrays.toString(shape) : cells[column].toString());
            widths[column] = Math.max(widths[column], Math.min(texts[column].length(), MAX_PADDED_WIDTH));
        }
        rows.add(texts);
        return this;
    }

    /** The headings, and then the cells. */
    public List<List<String>> rows() {
        return rows.stream().map(List::of).toList();
    }

    public boolean isRightAligned(int column) {
        return rightAligned[column];
    }

    void print(PrintWriter out) {
        for (String[] row : rows) {
            StringBuilder line = new StringBuilder();
            for (int column = 0; column < row.length; column++) {
                String padding = " ".repeat(Math.max(widths[column] - row[column].length(), 0));
                line.append(rightAligned[column] ? padding + row[column] : row[column] + padding)
                        .append("  ");
            }
            out.println(line.toString().stripTrailing());
        }
    }
}
