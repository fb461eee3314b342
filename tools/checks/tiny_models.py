"""Tiny random models of many architectures."""

from dataclasses import dataclass, field
from typing import Any

import torch
import transformers

VOCABULARY = 160
# Whichever of these a config has is set, in its parts too.
SMALL: dict[str, Any] = {
    **dict.fromkeys(["hidden_size", "d_model", "n_embd", "dim", "embed_dim", "word_embed_proj_dim"], 64),
    **dict.fromkeys(["out_hidden_size", "projection_dim", "embedding_size"], 64),
    **dict.fromkeys(["intermediate_size", "intermediate_size_mlp", "d_ff", "ffn_dim", "hidden_dim"], 128),
    **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim", "ffn_hidden_size"], 128),
    **dict.fromkeys(["moe_intermediate_size", "shared_expert_intermediate_size"], 96),
    **dict.fromkeys(["num_hidden_layers", "num_layers", "n_layer", "n_layers", "depth"], 2),
    **dict.fromkeys(["encoder_layers", "decoder_layers", "num_decoder_layers"], 2),
    **dict.fromkeys(["num_attention_heads", "num_key_value_heads", "num_heads", "n_head", "n_heads"], 2),
    **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads", "num_kv_heads"], 2),
    **dict.fromkeys(["num_local_experts", "num_experts", "n_routed_experts"], 4),
    **dict.fromkeys(["num_experts_per_tok", "top_k_experts"], 2),
    **dict.fromkeys(["head_dim", "d_kv", "global_head_dim", "hidden_size_per_layer_input"], 32),
    **dict.fromkeys(["vocab_size", "vocab_size_per_layer_input"], VOCABULARY),
    **dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"], 1),
    **dict.fromkeys(["image_token_id", "image_token_index"], VOCABULARY - 1),
    "image_size": 32,
    "patch_size": 16,
}


@dataclass(frozen=True)
class Architecture:
    """A class of transformers, what its config needs beside the small sizes, and the inputs beside its tokens."""

    model_class: str
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: str = "text"


LINEAR_ATTENTION = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 32,
    "linear_value_head_dim": 32,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
}
SLIDING = {"layer_types": ["sliding_attention", "full_attention"]}
ARCHITECTURES = {
    "llama": Architecture("LlamaForCausalLM"),
    "llama-tied": Architecture("LlamaForCausalLM", {"tie_word_embeddings": True}),
    "mistral": Architecture("MistralForCausalLM"),
    "qwen2": Architecture("Qwen2ForCausalLM"),
    "qwen3": Architecture("Qwen3ForCausalLM"),
    "qwen3.5": Architecture("Qwen3_5ForCausalLM", LINEAR_ATTENTION),
    "phi3": Architecture("Phi3ForCausalLM"),
    "gemma2": Architecture("Gemma2ForCausalLM"),
    "gemma3n": Architecture(
        "Gemma3nForCausalLM",
        SLIDING | {"num_kv_shared_layers": 0, "activation_sparsity_pattern": [0.0, 0.0], "laurel_rank": 32},
    ),
    "olmo2": Architecture("Olmo2ForCausalLM"),
    "starcoder2": Architecture("Starcoder2ForCausalLM"),
    "opt": Architecture("OPTForCausalLM"),
    "bloom": Architecture("BloomForCausalLM"),
    "falcon": Architecture("FalconForCausalLM"),
    "gpt-neox": Architecture("GPTNeoXForCausalLM"),
    "gpt-bigcode": Architecture("GPTBigCodeForCausalLM"),
    "biogpt": Architecture("BioGptForCausalLM"),
    "gpt2": Architecture("GPT2LMHeadModel"),
    "mamba": Architecture("MambaForCausalLM", {"time_step_rank": 32}),
    "mixtral": Architecture("MixtralForCausalLM"),
    "phimoe": Architecture("PhimoeForCausalLM"),
    "qwen2-moe": Architecture("Qwen2MoeForCausalLM"),
    "qwen3-moe": Architecture("Qwen3MoeForCausalLM"),
    "qwen3.5-moe": Architecture("Qwen3_5MoeForCausalLM", LINEAR_ATTENTION),
    "deepseek-v3": Architecture(
        "DeepseekV3ForCausalLM",
        {"first_k_dense_replace": 1, "n_group": 1, "topk_group": 1, "q_lora_rank": 64, "kv_lora_rank": 64}
        | {"qk_rope_head_dim": 32, "qk_nope_head_dim": 32, "v_head_dim": 32},
    ),
    "granitemoe": Architecture("GraniteMoeForCausalLM"),
    "gpt-oss": Architecture("GptOssForCausalLM"),
    "llama4": Architecture("Llama4ForCausalLM"),
    "gemma4": Architecture("Gemma4ForCausalLM", SLIDING | {"enable_moe_block": True}),
    "bert": Architecture("BertForMaskedLM"),
    "roberta": Architecture("RobertaForMaskedLM"),
    "distilbert": Architecture("DistilBertForMaskedLM"),
    "modernbert": Architecture("ModernBertForMaskedLM"),
    "t5": Architecture("T5ForConditionalGeneration", inputs="text to text"),
    "bart": Architecture("BartForConditionalGeneration", inputs="text to text"),
    "whisper": Architecture("WhisperForConditionalGeneration", {"max_source_positions": 8}, "speech to text"),
    "wav2vec2": Architecture("Wav2Vec2ForCTC", {"conv_dim": [32] * 7}, "sound"),
    "vit": Architecture("ViTForImageClassification", inputs="image"),
    "llava": Architecture("LlavaForConditionalGeneration", inputs="image and text"),
    "gemma3": Architecture("Gemma3ForConditionalGeneration", {"mm_tokens_per_image": 4}, "image and text"),
    "qwen2-vl": Architecture(
        "Qwen2VLForConditionalGeneration",
        {"text_config": {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 6, 6]}}},
    ),
    "qwen3-vl-moe": Architecture("Qwen3VLMoeForConditionalGeneration"),
}
# Lists with an item for each layer, which the config works out again.
PER_LAYER = {"layer_types", "mlp_layer_types", "no_rope_layers", "moe_layers", "per_layer_config"}


def shrunk(config: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    result = {key: SMALL.get(key, value) for key, value in config.items() if key not in PER_LAYER}
    parts = {
        key: shrunk(value, settings.get(key, {}))
        for key, value in config.items()
        if key.endswith("_config") and isinstance(value, dict) and key not in PER_LAYER
    }
    return result | settings | parts


def model_class(name: str) -> Any:
    return getattr(transformers, ARCHITECTURES[name].model_class)


def create(name: str) -> Any:
    torch.manual_seed(0)
    config_class = model_class(name).config_class
    config = config_class.from_dict(shrunk(config_class().to_dict(), ARCHITECTURES[name].settings))
    model = model_class(name)(config)
    for parameter in model.parameters():
        if parameter.ndim > 1:  # Some start as zeros, behind which a wrong layer would hide.
            torch.nn.init.normal_(parameter, std=0.1)
    return model.to(torch.bfloat16)


def inputs(name: str, dtype: torch.dtype) -> dict[str, torch.Tensor]:
    torch.manual_seed(1)
    tokens = torch.randint(2, VOCABULARY - 1, (1, 24))
    image = torch.randn(1, 3, 32, 32).to(dtype)
    after_image = torch.cat([torch.full((1, 4), VOCABULARY - 1), tokens], dim=1)
    return {
        "text": {"input_ids": tokens},
        "text to text": {"input_ids": tokens, "decoder_input_ids": tokens},
        "speech to text": {"input_features": torch.randn(1, 80, 16).to(dtype), "decoder_input_ids": tokens},
        "sound": {"input_values": torch.randn(1, 4000).to(dtype)},
        "image": {"pixel_values": image},
        "image and text": {"input_ids": after_image, "pixel_values": image},
    }[ARCHITECTURES[name].inputs]
