#!/usr/bin/env python3
"""Gives a small Llama model the layers of an 8B one, with random weights, for timing alone. It keeps the tokenizer.

From a folder it writes one with no weights, for vLLM's `load_format: 'dummy'`. From a GGUF file it writes one at Q8_0.
"""

import argparse
import json
import shutil
from pathlib import Path

import gguf
import numpy as np

WIDTH, FEED_FORWARD, HEADS, KV_HEADS, HEAD = 4096, 14336, 32, 8, 128
# With bytes that are spread evenly, this scale gives weights a deviation of 0.015.
SCALE = 2e-4


def folder(small: Path, large: Path, layers: int) -> None:
    shutil.copytree(small, large, ignore=shutil.ignore_patterns("*.safetensors"))
    config = json.loads((small / "config.json").read_text(encoding="utf-8"))
    config.update(
        hidden_size=WIDTH, intermediate_size=FEED_FORWARD, num_hidden_layers=layers,
        num_attention_heads=HEADS, num_key_value_heads=KV_HEADS, head_dim=HEAD,
    )
    (large / "config.json").write_text(json.dumps(config, indent=2), encoding="utf-8")


def matrix(rows: int, columns: int) -> np.ndarray:
    """Returns random Q8_0 blocks: a scale, and then 32 weights."""
    blocks = np.random.default_rng(0).integers(0, 256, (rows * columns // 32, 34), dtype=np.uint8)
    blocks[:, :2] = np.array([SCALE], dtype=np.float16).view(np.uint8)
    return blocks.reshape(rows, -1)


def file(small: Path, large: Path, layers: int) -> None:
    sizes = {
        "block_count": layers, "embedding_length": WIDTH, "feed_forward_length": FEED_FORWARD, "rope.dimension_count": HEAD,
        "attention.head_count": HEADS, "attention.head_count_kv": KV_HEADS, "attention.key_length": HEAD, "attention.value_length": HEAD,
    }
    fields = gguf.GGUFReader(small).fields
    writer = gguf.GGUFWriter(large, "llama")
    for name, field in fields.items():
        if not name.startswith("GGUF.") and name != "general.architecture":
            value = sizes.get(name.removeprefix("llama."), field.contents())
            writer.add_key_value(name, value, field.types[0], sub_type=field.types[-1])

    shapes = {
        "attn_q": (WIDTH, WIDTH), "attn_k": (KV_HEADS * HEAD, WIDTH), "attn_v": (KV_HEADS * HEAD, WIDTH), "attn_output": (WIDTH, WIDTH),
        "ffn_gate": (FEED_FORWARD, WIDTH), "ffn_up": (FEED_FORWARD, WIDTH), "ffn_down": (WIDTH, FEED_FORWARD),
    }
    weights = {name: matrix(*shape) for name, shape in shapes.items()}
    norm = np.ones(WIDTH, dtype=np.float32)
    q8 = gguf.GGMLQuantizationType.Q8_0
    writer.add_tensor("token_embd.weight", matrix(len(fields["tokenizer.ggml.tokens"].data), WIDTH), raw_dtype=q8)
    writer.add_tensor("output_norm.weight", norm)
    for layer in range(layers):
        for name in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"blk.{layer}.{name}.weight", norm)
        for name, data in weights.items():
            writer.add_tensor(f"blk.{layer}.{name}.weight", data, raw_dtype=q8)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small", type=Path)
    parser.add_argument("large", type=Path)
    parser.add_argument("--layers", type=int, default=32)
    args = parser.parse_args()
    (folder if args.small.is_dir() else file)(args.small, args.large, args.layers)


if __name__ == "__main__":
    main()
