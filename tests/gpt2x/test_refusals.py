"""Each mistake gives one message with its cause, status 2 on every rank, and no change of files."""

import os
from pathlib import Path

import folders
import numpy as np
from folders import ids_option, some_ids
from jobs import JobTest, folder_contents, gpt2x

WEIGHTS = folders.weights()
UP = "h.2.mlp.c_fc.weight"


def changed(changes, **options):
    """None removes a tensor."""
    tensors = {name: values for name, values in (WEIGHTS | changes).items() if values is not None}
    return lambda name: folders.write(name, tensors, **options)


def configured(**options):
    return changed({}, **options)


def damaged(file, damage, **options):
    return lambda name: (folders.write(name, WEIGHTS, **options), damage(Path(name, file)))


def cut(path):
    os.truncate(path, path.stat().st_size - 1)


# How to make a folder, and the cause. The first rows are run on several ranks too.
BAD_FOLDERS = [
    (changed({UP: None}), f"tensor {UP} is missing"),
    (changed({UP: WEIGHTS[UP].T}), "has shape [320, 80], and config.json calls for [80, 320]"),
    (configured(scale_attn_by_inverse_layer_idx=True), "scale_attn_by_inverse_layer_idx is true"),
    (damaged("model.safetensors", cut), "model.safetensors: "),
    (changed({UP: WEIGHTS[UP] * np.float32("nan")}), "a logit is NaN"),
    (changed({"wte.weight": None}), "tensor wte.weight is missing"),
    (changed({"ln_f.bias": WEIGHTS["ln_f.bias"][None]}), "ln_f.bias has shape [1, 80]"),
    (changed({UP: WEIGHTS[UP].astype("f8")}), "is F64, and not F32, F16 or BF16"),
    (configured(tie_word_embeddings=False), "tensor lm_head.weight is missing"),
    (configured(model_type="llama"), 'model_type is "llama"'),
    (configured(activation_function="relu"), 'activation_function is "relu"'),
    (configured(scale_attn_weights=False), "scale_attn_weights is false"),
    (configured(add_cross_attention=True), "add_cross_attention is true"),
    (configured(pruned_heads={"0": [1]}), "pruned_heads is {"),
    (configured(is_causal=False), "is_causal is false"),
    (configured(sliding_window=8), "sliding_window is 8"),
    (configured(quantization_config={"bits": 4}), "quantization_config is {"),
    (configured(auto_map={"AutoModel": "own.Model"}), "auto_map is {"),
    (configured(eos_token_id="end"), 'eos_token_id is "end"'),
    (configured(n_head=7), "n_head (7) must cut n_embd (80)"),
    (configured(n_layer=2**32 + 3), "n_layer must be a whole number from 1 to 1024"),
    (configured(layer_norm_epsilon=-1), "layer_norm_epsilon must be"),
    (damaged("config.json", cut), "config.json: its JSON is malformed"),
    (damaged("config.json", Path.unlink), "config.json: No such file"),
    (damaged("config.json", lambda path: path.write_text("{}")), "model_type is missing\n"),
    (damaged("model-1.safetensors", Path.unlink, shards=2), "model-1.safetensors: No such file"),
    (damaged("vocab.json", cut), "vocab.json: the file is cut short"),
    (configured(tokenizer=False), "tokenizer.json: No such file"),
]

BAD_COMMANDS = [
    ("generate --ids 1 --ids 301", "prompt 2: id 301 is out of range"),
    ("generate --prompt=", "prompt 1: it is empty"),
    ("generate " + " ".join(ids_option(some_ids(76))), "76 tokens, and the context holds 75"),
    ("score --prompt-file latin1", "latin1: ", "UTF-8"),
    ("score --ids 1 --logits absent/l.npy", "absent/l.npy: No such file"),
    ("score --prompt a\udcff", "UTF-8"),
    ("score --prompt-file absent", "absent: No such file"),
    ("score --ids=", "prompt 1: it is empty"),
    ("score --ids=-1", "id -1 is out of range"),
    ("score --ids 4294967297", "id 4294967297 is out of range"),
    ("score --ids 1,,2", "whole numbers joined by commas"),
    ("score --ids 1 --seed 1", "--seed goes with generate"),
    ("score --ids 1 --chunk 0", "from 1 to 8192"),
    ("score --ids 1 --split rows", "layers or tensor"),
    ("score --ids 1 --ids 2 --expect " + "0" * 64, "once for each of the 2 prompts"),
    ("generate --ids 1 --temperature nan", "--temperature 'nan'"),
    ("generate --ids 1 --top-p 0", "--top-p '0'"),
    ("generate --ids 1 --tokens 0", "--tokens '0'"),
    ("generate hello", "a prompt follows --prompt"),
    ("generate", "give a prompt"),
    ("tokenize --ids 1", "--logits goes with generate and score"),
    ("--ids 1", "give a command"),
]
ON_SEVERAL_RANKS = 5

# What only the last rank is given.
DIFFERENCES = ["--ids=2", "--model=other", "--seed=1", "--split=tensor", "--chunk=2", "--check"]


class Refusals(JobTest):
    def setUp(self):
        super().setUp()
        self.words = [*folders.write(), "--logits", "l.npy"]
        Path("l.npy").write_text("earlier")
        Path("latin1").write_bytes(b"caf\xe9")
        self.before = folder_contents()

    def assert_refused(self, outcome, *causes):
        super().assert_refused(outcome, *causes)
        self.assertEqual(folder_contents(), self.before)

    def assert_all_refused(self, run, folder_rows, command_rows):
        for number, (make, cause) in enumerate(folder_rows):
            with self.subTest(cause):
                make(str(number))
                words = ["generate", *self.words, "--prompt=a", f"--model={number}"]
                self.assert_refused(run(*words), cause)
        for words, *causes in command_rows:
            with self.subTest(ascii(words)):
                self.assert_refused(run(*self.words, *words.split()), *causes)


class Alone(Refusals):
    def test_every_mistake(self):
        self.assert_all_refused(lambda *w: self.alone(gpt2x(*w)), BAD_FOLDERS, BAD_COMMANDS)

    def test_an_id_that_the_tokenizer_lacks(self):
        outcome = self.alone(gpt2x("tokenize", "--model=model", "--ids=269"))
        self.assert_refused(outcome, "id 269 is out of range")

    def test_a_nan_in_the_last_row_of_a_score(self):
        positions = WEIGHTS["wpe.weight"].copy()
        positions[2] = np.nan
        changed({"wpe.weight": positions})("nan")
        outcome = self.alone(gpt2x("score", *self.words, "--model=nan", "--ids=1,2,3"))
        self.assert_refused(outcome, "prompt 1, token 3: a logit is NaN")

    def test_a_full_standard_output(self):
        command = gpt2x("generate", *self.words, "--ids=1")
        outcome = self.alone(["sh", "-c", '"$@" >/dev/full', "sh", *command])
        self.assert_refused(outcome, "standard output: No space left")


class Together(Refusals):
    def test_every_kind_of_mistake(self):
        def run(*words):
            return self.job(gpt2x.on_ranks(2, *words))

        self.assert_all_refused(
            run, BAD_FOLDERS[:ON_SEVERAL_RANKS], BAD_COMMANDS[:ON_SEVERAL_RANKS]
        )

    def test_the_rank_that_differs_is_named(self):
        folders.write("other")
        words = ["generate", *self.words, "--ids=1"]
        for difference in DIFFERENCES:
            with self.subTest(difference):
                outcome = self.job([gpt2x(*words), gpt2x(*words, difference)])
                self.assert_refused(outcome, "rank 1 on ", "the ranks differ")

    def test_every_rank_hears_that_bits_differ(self):
        words = ["score", *self.words, "--ids=1", "--expect", "0" * 64, "--json"]
        self.assertFalse(self.report(self.job(gpt2x.on_ranks(2, *words)), 1)["as_expected"])
        self.assertEqual(folder_contents(), self.before)
