"""Writes small GPT-2 folders, with weights that no version of NumPy changes."""

import hashlib
import json
import math
from pathlib import Path

import numpy as np

# The tokenizer's ids: each byte is its own, the merges follow, and then the end of text.
MERGES = ["h e", "l l", "he ll", "hell o", *(f"{'z' * 2**i} {'z' * 2**i}" for i in range(8))]
HELLO, LONG_WORD, END = 259, 267, 268

# No rank count from 2 to 5 divides both the heads and the layers.
CONFIG = {
    "model_type": "gpt2",
    "vocab_size": 301,
    "n_positions": 75,
    "n_embd": 80,
    "n_head": 5,
    "n_layer": 3,
    "eos_token_id": END,
}


def noise(name, *shape):
    """Returns values in [-1, 1)."""
    whole = np.frombuffer(hashlib.shake_128(name.encode()).digest(4 * math.prod(shape)), "<i4")
    return ((whole >> 8) / 2**23).astype("f4").reshape(shape)


def some_ids(count):
    return [int(abs(x) * 256) % 256 for x in noise(f"{count} ids", count)]


def ids_option(ids):
    return ["--ids", ",".join(map(str, ids))]


def weights(**options):
    config = CONFIG | options
    width = config["n_embd"]
    hidden = config.get("n_inner") or 4 * width
    layer = {
        "ln_1": [width],
        "attn.c_attn": [width, 3 * width],
        "attn.c_proj": [width, width],
        "ln_2": [width],
        "mlp.c_fc": [width, hidden],
        "mlp.c_proj": [hidden, width],
    }
    shapes = {f"h.{i}.{name}": layer[name] for i in range(config["n_layer"]) for name in layer}
    tensors = {
        "wte.weight": noise("wte", config["vocab_size"], width) / 4,
        "wpe.weight": noise("wpe", config["n_positions"], width) / 4,
    }
    for name, shape in (shapes | {"ln_f": [width]}).items():
        tensors[f"{name}.weight"] = noise(name, *shape) / 4 + np.float32(len(shape) == 1)
        tensors[f"{name}.bias"] = noise(f"{name}.bias", shape[-1]) / 8
    return tensors


def reciting(script):
    """Returns weights that continue any one token with the script."""
    tensors = {name: 0 * values for name, values in weights().items()}
    tensors["wpe.weight"] = np.eye(*tensors["wpe.weight"].shape, dtype="f4")
    tensors["ln_f.weight"] += 1
    tensors["lm_head.weight"] = tensors["wte.weight"].copy()
    tensors["lm_head.weight"][list(script), range(len(script))] = 1
    return tensors


def write_tensors(path, tensors):
    """An array of uint16 stands for BF16."""
    header, data = {}, b""
    for name, values in tensors.items():
        dtype = {"f": "F32", "e": "F16", "H": "BF16", "d": "F64"}[values.dtype.char]
        offsets = [len(data), len(data) + values.nbytes]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
        data += values.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def write_tokenizer(folder):
    shown = [*range(33, 127), *range(161, 173), *range(174, 256)]
    stand_ins = iter(range(256, 512))
    tokens = [chr(byte if byte in shown else next(stand_ins)) for byte in range(256)]
    tokens += [merge.replace(" ", "") for merge in MERGES] + ["<|endoftext|>"]
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *MERGES]))


def write(name="model", tensors=None, shards=1, tokenizer=True, **options):
    """Returns the options that name the new folder. `options` go in its config.json."""
    folder = Path(name)
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(CONFIG | options, indent=2))
    tensors = weights(**options) if tensors is None else tensors
    files = (
        [f"model-{i}.safetensors" for i in range(shards)] if shards > 1 else ["model.safetensors"]
    )
    places = {name: files[i % shards] for i, name in enumerate(tensors)}
    for file in files:
        write_tensors(folder / file, {n: tensors[n] for n in tensors if places[n] == file})
    if shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    if tokenizer:
        write_tokenizer(folder)
    return ["--model", name]
