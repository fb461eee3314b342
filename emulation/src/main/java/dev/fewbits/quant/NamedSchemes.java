package dev.fewbits.quant;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/** The named schemes and peer presets, each a line of data. */
final class NamedSchemes {
    static final Map<String, String> DEFINITIONS = new LinkedHashMap<>();
    static final Map<String, Provenance> PROVENANCES = new HashMap<>();

    private record Peer(String name, String version, boolean wasRun) {
        void add(String preset, String entryPoint, String definition) {
            DEFINITIONS.put(name + ":" + preset, definition);
            PROVENANCES.put(name + ":" + preset, new Provenance(name, version, entryPoint, wasRun));
        }
    }

    static {
        DEFINITIONS.put("mxfp8", "e4m3fn/group=32/scale=floor");
        DEFINITIONS.put("mxfp8-e5m2", "e5m2/group=32/scale=floor");
        DEFINITIONS.put("mxfp6-e3m2", "e3m2/group=32/scale=floor");
        DEFINITIONS.put("mxfp6-e2m3", "e2m3/group=32/scale=floor");
        DEFINITIONS.put("mxfp4", "e2m1/group=32/scale=floor");
        DEFINITIONS.put("mxint8", "int8f6/group=32/scale=floor");
        DEFINITIONS.put("nvfp4", "e2m1/group=16/scale-format=e4m3fn/levels=2");
        addTorchao(new Peer("torchao", "0.18.0", true));
        addCompressedTensors(new Peer("compressed-tensors", "0.21.0", true));
        addQuark(new Peer("quark", "0.13", true));
        addVllm(new Peer("vllm", "0.35.0", false));
        addDeepSeek(new Peer("deepseek", "9b4e978", false));
        addMicroxcaling(new Peer("microxcaling", "3b429a8", false));
    }

    private NamedSchemes() {}

    private static void addTorchao(Peer peer) {
        String quirks = "/quirks=torchao";
        String generic = "/min-scale=1.17549435e-38/work=eager" + quirks;
        peer.add("mxfp8", "MXTensor", "mxfp8" + quirks);
        peer.add("mxfp4", "MXTensor", "mxfp4" + quirks);
        peer.add("nvfp4", "NVFP4Tensor", "nvfp4/min-scale=0.015625/apply=reciprocal" + quirks);
        peer.add("fp8-row", "Float8Tensor", "e4m3fn/row/work=source" + quirks);
        peer.add("fp8-tensor", "Float8Tensor", "e4m3fn/tensor/work=source" + quirks);
        peer.add(
                "int8-row",
                "Int8Tensor",
                "int8/row/max=127.5/min-scale=1.1920929e-7/work=source/apply=reciprocal" + quirks);
        peer.add("int4-group", "IntxUnpackedToInt8Tensor", "int4/group=32/max=7.5/apply=reciprocal" + generic);
        peer.add(
                "int4-tinygemm",
                "Int4TilePackedTo4dTensor",
                "uint4/group=128/zero=float/shift=before/scale-format=bf16" + generic);
    }

    private static void addCompressedTensors(Peer peer) {
        String quirks = "/quirks=compressed-tensors";
        String eager = "/work=eager" + quirks;
        peer.add("fp8-tensor", "FP8", "e4m3fn/tensor" + eager);
        peer.add("fp8-row", "FP8_DYNAMIC", "e4m3fn/row" + eager);
        peer.add("fp8-block", "FP8_BLOCK", "e4m3fn/block=128x128" + eager);
        peer.add("int8-row", "W8A8", "int8/row/max=127.5" + eager);
        peer.add("int4-group", "W4A16", "int4/group=128/max=7.5" + eager);
        peer.add("int4-group-asym", "W4A16_ASYM", "int4/group=128/asym/shift=before" + eager);
        peer.add("mxfp8", "MXFP8", "mxfp8/scale=even/threshold=1.75" + quirks);
        peer.add("mxfp4", "MXFP4", "mxfp4/scale=even" + quirks);
        peer.add("nvfp4", "NVFP4", "nvfp4/tensor-scale=divide/work=source" + quirks);
    }

    private static void addQuark(Peer peer) {
        peer.add("mxfp8", "OCP_MXFP8E4M3Spec", "mxfp8/scale=even");
        peer.add("mxfp6-e3m2", "OCP_MXFP6E3M2Spec", "mxfp6-e3m2/scale=even");
        peer.add("mxfp6-e2m3", "OCP_MXFP6E2M3Spec", "mxfp6-e2m3/scale=even");
        peer.add("mxfp4", "OCP_MXFP4Spec", "mxfp4/scale=even");
    }

    // The floors are 1 / (512 × max), and 1e-10 × max.
    private static void addVllm(Peer peer) {
        String tensor = "/tensor/apply=reciprocal/quirks=vllm";
        String group = "/group=128/min-amax=1e-10/apply=reciprocal";
        String perTensor = "dynamic_scaled_fp8_quant";
        String perToken = "dynamic_per_token_scaled_fp8_quant";
        String perGroup = "per_token_group_quant_fp8";
        peer.add("fp8-tensor", perTensor, "e4m3fn" + tensor);
        peer.add("fp8-token", perToken, "e4m3fn/token/min-scale=4.359654018e-6");
        peer.add("fp8-group", perGroup, "e4m3fn" + group);
        peer.add("fp8-group-ue8m0", perGroup, "e4m3fn/group=128/scale=rceil/min-amax=4.48e-8");
        peer.add("fp8-fnuz-tensor", perTensor, "e4m3fnuz/max=224" + tensor);
        peer.add("fp8-fnuz-token", perToken, "e4m3fnuz/max=224/token/min-scale=8.719308036e-6");
        peer.add("fp8-fnuz-group", perGroup, "e4m3fnuz/max=224" + group);
        peer.add("int8-token", "dynamic_scaled_int8_quant", "int8/token/apply=ratio/quirks=vllm");
    }

    private static void addDeepSeek(Peer peer) {
        peer.add("fp8-group", "act_quant", "e4m3fn/group=128/min-amax=1e-4");
        peer.add("fp8-group-ue8m0", "act_quant", "e4m3fn/group=128/scale=rceil/min-amax=1e-4");
    }

    private static void addMicroxcaling(Peer peer) {
        for (String name : new String[] {"mxfp8", "mxfp8-e5m2", "mxfp6-e3m2", "mxfp6-e2m3", "mxfp4"}) {
            peer.add(name, "quantize_mx_op", name + "/round=nearest-away");
        }
    }
}
