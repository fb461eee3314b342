package dev.fewbits.quant;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** The named schemes and peer presets, each a line of data. */
final class NamedSchemes {
    static final Map<String, String> DEFINITIONS = definitions();

    private NamedSchemes() {}

    private static Map<String, String> definitions() {
        Map<String, String> names = new LinkedHashMap<>();
        names.put("mxfp8", "e4m3fn/group=32/scale=floor");
        names.put("mxfp8-e5m2", "e5m2/group=32/scale=floor");
        names.put("mxfp6-e3m2", "e3m2/group=32/scale=floor");
        names.put("mxfp6-e2m3", "e2m3/group=32/scale=floor");
        names.put("mxfp4", "e2m1/group=32/scale=floor");
        names.put("mxint8", "int8f6/group=32/scale=floor");
        names.put("nvfp4", "e2m1/group=16/scale-format=e4m3fn/levels=2");
        names.put("torchao:mxfp8", "mxfp8/quirks=torchao");
        names.put("torchao:mxfp4", "mxfp4/quirks=torchao");
        names.put("torchao:nvfp4", "nvfp4/min-scale=0.015625/apply=reciprocal/quirks=torchao");
        names.put("torchao:fp8-row", "e4m3fn/row/work=source/quirks=torchao");
        names.put("torchao:fp8-tensor", "e4m3fn/tensor/work=source/quirks=torchao");
        names.put(
                "torchao:int8-row",
                "int8/row/max=127.5/min-scale=1.1920929e-7/work=source/apply=reciprocal/quirks=torchao");
        return Collections.unmodifiableMap(names);
    }
}
