package dev.fewbits.evidence;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The oracle for granularities: which elements share a scale, worked out from each element's coordinates. */
final class Blocks {
    private Blocks() {}

    /** Each block's row-major element indices, with the blocks in the order of their scales. */
    static List<int[]> of(String granularity, long... shape) {
        long columns = shape[shape.length - 1];
        long rows = shape.length < 2 ? 1 : shape[shape.length - 2];
        Map<List<Long>, List<Integer>> members = new LinkedHashMap<>();
        for (int i = 0; i < Samples.size(shape); i++) {
            members.computeIfAbsent(
                            key(granularity, i / columns / rows, i / columns % rows, i % columns),
                            _ -> new ArrayList<>())
                    .add(i);
        }
        return members.values().stream()
                .map(block -> block.stream().mapToInt(Integer::intValue).toArray())
                .toList();
    }

    private static List<Long> key(String granularity, long matrix, long row, long column) {
        String[] parts = granularity.split("=|(?<=\\d)x|/", -1);
        return switch (parts[0]) {
            case "tensor" -> List.of();
            case "row", "token" -> List.of(matrix, row);
            case "column" -> List.of(matrix, column);
            case "block" -> List.of(matrix, row / Long.parseLong(parts[1]), column / Long.parseLong(parts[2]));
            case "group" ->
                granularity.endsWith("/axis=0")
                        ? List.of(matrix, row / Long.parseLong(parts[1]), column)
                        : List.of(matrix, row, column / Long.parseLong(parts[1]));
            default -> throw new IllegalArgumentException(granularity);
        };
    }
}
