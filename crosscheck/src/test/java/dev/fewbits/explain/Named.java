package dev.fewbits.explain;

import java.util.List;

final class Named {
    private Named() {}

    static List<String> ids(Diagnosis diagnosis) {
        return diagnosis.causes().stream().map(cause -> cause.fault().id()).toList();
    }
}
