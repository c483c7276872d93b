"""Writes a SmolLM2 model of the Hugging Face hub as GGUF, in 8 bits: convert.py REPOSITORY FILE."""

import json
import os
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download


def tensors(path):
    """Yields the tensors of a safetensors file as float32. NumPy has no bfloat16, so they are widened here."""
    data = np.memmap(path, dtype=np.uint8, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    for name, t in json.loads(data[8:start].tobytes()).items():
        if name == "__metadata__":
            continue
        if t["dtype"] != "BF16":
            sys.exit(f"{name} is {t['dtype']}, not BF16: give a GGUF file of this model instead")
        begin, end = t["data_offsets"]
        wide = np.asarray(data[start + begin : start + end]).view(np.uint16).astype(np.uint32) << 16
        yield name, wide.view(np.float32).reshape(t["shape"])


def add_shape(out, config):
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(out, config, tokenizer):
    vocab, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {t["content"] for t in tokenizer["added_tokens"] if t["special"]}
    tokens = sorted(vocab, key=vocab.get)
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)


def add_weights(out, config, path):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    q8 = gguf.GGMLQuantizationType.Q8_0
    for name, w in tensors(path):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # The hub rotates the halves of a head against each other, and llama.cpp rotates neighbours.
            w = w.reshape(-1, 2, head // 2, w.shape[1]).swapaxes(1, 2).reshape(w.shape)
        name = names.get_name(name, try_suffixes=(".weight",))
        if w.ndim == 1:
            out.add_tensor(name, w)
        else:
            out.add_tensor(name, gguf.quantize(w, q8), raw_dtype=q8)


def main(repository, path):
    config, tokenizer = (json.loads(Path(hf_hub_download(repository, f)).read_bytes()) for f in ("config.json", "tokenizer.json"))
    out = gguf.GGUFWriter(path + ".part", "llama")
    add_shape(out, config)
    add_tokenizer(out, config, tokenizer)
    add_weights(out, config, hf_hub_download(repository, "model.safetensors"))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    os.replace(path + ".part", path)


if __name__ == "__main__":
    main(*sys.argv[1:])
