package dev.fewbits.models;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.fewbits.checkpoints.Checkpoint;
import dev.fewbits.formats.Formats;
import dev.fewbits.tensor.Tensor;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** A small made-up language model, the same on every run, so that there is something to evaluate without a download. */
public final class SyntheticLlama {
    private static final int WIDTH = 128;
    private static final int BYTES = 256;
    private static final int LAYERS = 4;

    private SyntheticLlama() {}

    public static Checkpoint create() {
        Random random = new Random(0);
        Map<String, Tensor> tensors = new LinkedHashMap<>();
        float[] ones = new float[WIDTH];
        Arrays.fill(ones, 1);
        tensors.put("model.embed_tokens.weight", matrix(random, BYTES, WIDTH, 8));
        for (int layer = 0; layer < LAYERS; layer++) {
            String prefix = "model.layers." + layer + ".";
            for (String square : List.of("self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o")) {
                tensors.put(prefix + square + "_proj.weight", matrix(random, WIDTH, WIDTH, 1));
            }
            tensors.put(prefix + "mlp.gate_proj.weight", matrix(random, 2 * WIDTH, WIDTH, 1));
            tensors.put(prefix + "mlp.up_proj.weight", matrix(random, 2 * WIDTH, WIDTH, 1));
            tensors.put(prefix + "mlp.down_proj.weight", matrix(random, WIDTH, 2 * WIDTH, 1));
            tensors.put(prefix + "input_layernorm.weight", Tensor.of(ones));
            tensors.put(prefix + "post_attention_layernorm.weight", Tensor.of(ones));
        }
        tensors.put("model.norm.weight", Tensor.of(ones));
        tensors.put("lm_head.weight", matrix(random, BYTES, WIDTH, 2));
        return Checkpoint.of(
                "a synthetic model (seeded random weights, not a real one)",
                tensors,
                "{\"model_type\": \"llama\", \"num_attention_heads\": 4, \"hidden_size\": " + WIDTH
                        + ", \"vocab_size\": " + BYTES + ", \"num_hidden_layers\": " + LAYERS + "}");
    }

    /** Its tokens are the bytes of the text. */
    public static Tokens tokenize(String text, int context) {
        byte[] bytes = text.getBytes(UTF_8);
        return Tokens.cut(
                new int[0],
                IntStream.range(0, bytes.length).map(i -> bytes[i] & 0xFF).toArray(),
                context);
    }

    private static Tensor matrix(Random random, int outputs, int inputs, double gain) {
        double[] values = DoubleStream.generate(() -> gain * random.nextGaussian() / Math.sqrt(inputs))
                .limit((long) outputs * inputs)
                .toArray();
        return Tensor.of(values, outputs, inputs).cast(Formats.BF16);
    }
}
