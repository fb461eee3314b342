package dev.fewbits.checkpoints.internal.families;

import static dev.fewbits.checkpoints.internal.families.Trait.CONV1D_LAYERS;
import static dev.fewbits.checkpoints.internal.families.Trait.EXPERTS_BECOME_LAYERS;
import static dev.fewbits.checkpoints.internal.families.Trait.EXPERTS_EITHER_WAY;
import static dev.fewbits.checkpoints.internal.families.Trait.EXPERTS_IN_OUT;
import static dev.fewbits.checkpoints.internal.families.Trait.EXPERTS_STACKED;
import static dev.fewbits.checkpoints.internal.families.Trait.NEEDS_UNPACKED_WEIGHTS;
import static dev.fewbits.checkpoints.internal.families.Trait.REBUILT_LAYERS;

import java.util.List;

/** How model types depart from {@link UsualNames}, as transformers 5.27 has them. An ordinary decoder needs no row. */
final class Families {
    private static final List<Family> ROWS = List.of(
            Family.of("gpt2 openai-gpt imagegpt decision_transformer", CONV1D_LAYERS),
            Family.of("gpt_neox").renames("^embed_out$", "lm_head"),
            Family.of("gpt_neox_japanese").head("embed_out"),
            Family.of("biogpt trocr").head("output_projection"),
            Family.of("whisper moonshine canary").head("proj_out"),
            Family.of("neomme").head("unembedding_projection"),
            Family.of("t5gemma t5gemma2").head("lm_head.out_proj"),
            Family.of("mixtral minimax minimax_m2").renames("block_sparse_moe", "mlp"),
            Family.of("phimoe").renames("block_sparse_moe", "mlp").renames("\\.gate$", ".router"),
            Family.of("granitemoe granitemoeshared granitemoehybrid", EXPERTS_STACKED)
                    .renames("moe\\.input_linear$", "moe.experts.gate_up_proj")
                    .renames("moe\\.output_linear$", "moe.experts.down_proj")
                    .renames("router\\.layer$", "router"),
            Family.of("llama4_text", EXPERTS_STACKED, EXPERTS_BECOME_LAYERS, EXPERTS_IN_OUT),
            Family.of("gpt_oss aria_text", EXPERTS_IN_OUT),
            Family.of("qwen3_vl_moe gemma4_text mistral4", EXPERTS_STACKED),
            Family.of("qwen2_moe qwen3_moe qwen3_next qwen3_5_moe_text qwen4_moe_text olmoe", EXPERTS_EITHER_WAY),
            Family.of("deepseek_v2 deepseek_v3 deepseek_v32 glm4_moe glm4_moe_lite glm4v_moe", EXPERTS_EITHER_WAY),
            Family.of(
                            "llava llava_next llava_onevision gemma3 paligemma mistral3 aya_vision internvl qwen2_audio voxtral")
                    .renames("^language_model\\.lm_head$", "lm_head")
                    .renames("^language_model\\.model\\.", "model.language_model.")
                    .renames("^(vision_tower|audio_tower|multi_modal_projector)(\\.vision_model)?\\.", "model.$1."),
            Family.of("qwen2_vl qwen2_5_vl")
                    .renames("^model\\.(?!language_model|visual)", "model.language_model.")
                    .renames("^visual\\.", "model.visual."),
            Family.of("vit deit beit ijepa vit_msn vit_mae audio-spectrogram-transformer")
                    .renames("encoder\\.layer\\.", "layers.")
                    .renames("attention\\.(?:(q)uery|(k)ey|(v)alue)$", "$1$2$3_proj")
                    .renames("attention\\.output\\.dense$", "attention.o_proj")
                    .renames("intermediate\\.dense$", "mlp.fc1")
                    .renames("output\\.dense$", "mlp.fc2"),
            Family.of("nomic_bert gte jina_embeddings_v3 molmo2 molmo3 hrm_text lara_mini ibert", REBUILT_LAYERS),
            Family.of(
                    "axk2 ergo olmo_hybrid bailing_hybrid kimi_linear glm5_next ernie4_5_vl_moe step3p7",
                    REBUILT_LAYERS),
            Family.of("cosmos3_omni inkling_mm_model minimax_m3_vl ovis2_5 qianfan_ocr unlimited_ocr", REBUILT_LAYERS),
            Family.of("t5 mt5 umt5 longt5 switch_transformers pix2struct udop pop2piano", NEEDS_UNPACKED_WEIGHTS),
            Family.of("mamba mamba2 falcon_mamba rwkv xlstm recurrent_gemma", NEEDS_UNPACKED_WEIGHTS),
            Family.of("falcon gpt_bigcode phimoe phi4_multimodal longcat_flash nanochat blt", NEEDS_UNPACKED_WEIGHTS),
            Family.of("modernbert modernbert-decoder neomme kosmos-2 siglip deepseek_v4", NEEDS_UNPACKED_WEIGHTS),
            Family.of(
                    "wav2vec2 wav2vec2-conformer wavlm unispeech unispeech-sat data2vec-audio", NEEDS_UNPACKED_WEIGHTS),
            Family.of("dinov2 dinov2_with_registers ijepa hiera cvt pvt pvt_v2", NEEDS_UNPACKED_WEIGHTS));

    private Families() {}

    /** The rows that apply to a model, whose language model may have a type of its own. */
    static List<Family> of(List<String> types) {
        return ROWS.stream()
                .filter(family -> types.stream().anyMatch(family.types()::contains))
                .toList();
    }
}
