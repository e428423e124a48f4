"""One model gives one digest, however its folder was saved."""

import json
from pathlib import Path

import float64
import folders
import numpy as np
from folders import CONFIG, END, ids_option, some_ids
from jobs import JobTest, gpt2x

IDS, WEIGHTS = some_ids(40), folders.weights()


def renamed(rename):
    return {rename(name): values for name, values in WEIGHTS.items()}


PREFIXED, HEAD = renamed("transformer.{}".format), {"lm_head.weight": WEIGHTS["wte.weight"]}
MASKS = {"h.0.attn.bias": np.ones((1, 1, 75, 75), "f4"), "h.0.attn.masked_bias": np.ones((), "f4")}
SAME_TENSORS = {
    "prefix": {"tensors": PREFIXED},
    "shards": {"shards": 3},
    "masks": {"tensors": WEIGHTS | MASKS},
    "head": {"tensors": PREFIXED | HEAD, "shards": 2},
    "untied": {"tensors": WEIGHTS | HEAD, "tie_word_embeddings": False},
    "only head": {"tensors": renamed(lambda name: name.replace("wte", "lm_head"))},
    "no tokenizer": {"tokenizer": False},
}

TEXT = json.dumps(CONFIG, indent=2)
OLD_KEYS = {"n_ctx": 1024, "n_special": 0, "pruned_heads": {}, "output_past": True}
NEW_KEYS = {
    "dtype": "bfloat16",
    "n_inner": None,
    "activation_function": "gelu_pytorch_tanh",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "reorder_and_upcast_attn": True,
    "add_cross_attention": False,
    "eos_token_id": [END, 0],
    "pad_token_id": None,
}
ALIASES = {"hidden_size": 80, "num_attention_heads": 5, "num_hidden_layers": 3}
SAME_CONFIGS = {
    "Windows": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "old": json.dumps(CONFIG | OLD_KEYS),
    "new": json.dumps(CONFIG | NEW_KEYS),
    "aliases win": json.dumps(CONFIG | {"n_embd": 768, "n_head": 1, "n_layer": 1} | ALIASES),
    "context alias": TEXT.replace("n_positions", "max_position_embeddings"),
}

OTHER_MODELS = [
    {},
    {"activation_function": "gelu"},
    {"layer_norm_epsilon": 0.01},
    {"n_inner": 37, "n_embd": 21, "n_head": 3, "n_layer": 1},
]


class Folders(JobTest):
    def digest(self, model, *words):
        command = gpt2x("score", *model, *ids_option(IDS), "--check", "--json", *words)
        return self.report(self.alone(command))["digest"]

    def test_the_layout_of_tensors_changes_nothing(self):
        plain = self.digest(folders.write())
        for name, options in SAME_TENSORS.items():
            with self.subTest(name):
                self.assertEqual(self.digest(folders.write(name, **options)), plain)

    def test_the_spelling_of_the_config_changes_nothing(self):
        model = folders.write()
        plain = self.digest(model)
        for name, text in SAME_CONFIGS.items():
            with self.subTest(name):
                Path("model/config.json").write_bytes(text.encode())
                self.assertEqual(self.digest(model), plain)

    def test_16_bit_weights_equal_their_widened_values(self):
        for name, narrow, widen in [
            ("F16", lambda x: x.astype("f2"), lambda x: x.astype("f4")),
            (
                "BF16",
                lambda x: (x.view("u4") >> 16).astype("u2"),
                lambda x: (x.astype("u4") << 16).view("f4"),
            ),
        ]:
            with self.subTest(name):
                stored = {key: narrow(values) for key, values in WEIGHTS.items()}
                wide = {key: widen(values) for key, values in stored.items()}
                digest = self.digest(folders.write(name, stored))
                self.assertEqual(digest, self.digest(folders.write(f"wide {name}", wide)))

    def test_logits_are_near_those_of_float64(self):
        own_head = WEIGHTS | {"lm_head.weight": WEIGHTS["wte.weight"][::-1]}
        cases = [(own_head, {}), *((folders.weights(**o), o) for o in OTHER_MODELS)]
        for number, (tensors, options) in enumerate(cases):
            with self.subTest(number=number, **options):
                self.digest(folders.write(str(number), tensors, **options), "--logits=l.npy")
                want = float64.logits(tensors, IDS, **options)
                np.testing.assert_allclose(np.load("l.npy"), want, rtol=0, atol=5e-5)
