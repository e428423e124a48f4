"""GPT-2 in NumPy's float64, sharing nothing with the C code."""

import math

import numpy as np
from folders import CONFIG


def gelu_new(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def gelu(x):
    return x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))


def log_softmax(x):
    x = x.astype("f8") - x.max(-1, keepdims=True)
    return x - np.log(np.exp(x).sum(-1, keepdims=True))


def logits(tensors, ids, **options):
    config = {"layer_norm_epsilon": 1e-5} | CONFIG | options
    activation = gelu if config.get("activation_function") == "gelu" else gelu_new
    w = {name: values.astype("f8") for name, values in tensors.items()}

    def norm(name, x):
        spread = np.sqrt(x.var(-1, keepdims=True) + config["layer_norm_epsilon"])
        return (x - x.mean(-1, keepdims=True)) / spread * w[f"{name}.weight"] + w[f"{name}.bias"]

    def linear(name, x):
        return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

    def attend(x):
        q, k, v = x.reshape(len(x), 3, config["n_head"], -1).transpose(1, 2, 0, 3)
        scores = q @ k.swapaxes(1, 2) / math.sqrt(q.shape[-1])
        shares = np.exp(log_softmax(np.where(np.tri(len(x)), scores, -np.inf)))
        return (shares @ v).swapaxes(0, 1).reshape(len(x), -1)

    x = w["wte.weight"][ids] + w["wpe.weight"][: len(ids)]
    for h in (f"h.{i}" for i in range(config["n_layer"])):
        x += linear(f"{h}.attn.c_proj", attend(linear(f"{h}.attn.c_attn", norm(f"{h}.ln_1", x))))
        x += linear(f"{h}.mlp.c_proj", activation(linear(f"{h}.mlp.c_fc", norm(f"{h}.ln_2", x))))
    return norm("ln_f", x) @ w.get("lm_head.weight", w["wte.weight"]).T
