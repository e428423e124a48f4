"""openai-community/gpt2 against transformers. Run it through ./with-transformers.

MESH_TOKENIZER_CASES may name, from the project's root, a JSON list of more {"text", "ids"}.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import torch
from jobs import JobTest, gpt2x
from transformers import AutoModelForCausalLM, AutoTokenizer

ROOT = Path(__file__).resolve().parents[2]
FOLDER = Path(os.environ["MESH_GPT2"])
MODEL = ["--model", FOLDER]

PROMPTS = ["Hello, my name is", "def fibonacci(n):\n", "Die Hauptstadt von Österreich ist"]
PINNED = (
    "33a840f69ceb5cbe528cafc8059875cd2b0efd3b19b7ac3081ac52504a8a6071"  # 16 tokens after PROMPTS[0]
)
LONG_TEXT = Path("/usr/share/common-licenses/GPL-3")  # on every Debian and Ubuntu

SCRIPTS = [
    "Съешь же ещё этих мягких булок. Ταχίστη αλώπηξ. Příliš žluťoučký kůň, İstanbul'da.",
    "今天天气很好。吾輩は猫である。오늘은 날씨가 좋다. วันนี้อากาศดี आज मौसम अच्छा है १२३",
    "الطقس جميل اليوم ٤٥٦، מזג האוויר נאה. e\u0301 ½ ² Ⅷ 👩\u200d👩\u200d👧 🇳🇴 \ufeff\0\x7f",
    "I'm sure they'll say it's DON'T, we'VE ''d 's. a<|endoftext|> b <|endoftext| 1,000.5e-3",
    "  a  \n\n\n b\t\tc \r\n\r\n\u00a0\u00a0d\u3000\u2028e\x85\x0b\x0c\x1c\u180e\u200b f   ",
]


class Real(JobTest):
    @classmethod
    def setUpClass(cls):
        cls.tokenizer = AutoTokenizer.from_pretrained(FOLDER, model_max_length=sys.maxsize)
        cls.peer = AutoModelForCausalLM.from_pretrained(
            FOLDER, attn_implementation="eager"
        ).double()

    def peer_logits(self, ids, rows):
        """Returns the last rows."""
        with torch.no_grad():
            return self.peer(torch.tensor([ids])).logits[0, -rows:].numpy()

    def test_greedy_tokens_and_their_logits(self):
        words = ["generate", *MODEL, *(f"--prompt={text}" for text in PROMPTS), "--logits=l.npy"]
        reports = self.reports(self.alone(gpt2x(*words, "--json")))
        for text, report, logits in zip(
            PROMPTS, reports, np.split(np.load("l.npy"), 3), strict=True
        ):
            want = self.peer_logits(self.tokenizer.encode(text) + report["ids"][:-1], len(logits))
            self.assertLess(np.abs(logits - want).max(), 2e-3)
            self.assertEqual(report["ids"], want.argmax(1).tolist())
            self.assertEqual(report["text"], self.tokenizer.decode(report["ids"]))

    def test_logits_of_a_full_context(self):
        ids = self.tokenizer.encode(LONG_TEXT.read_text())[:1024]
        words = ["score", *MODEL, "--ids", ",".join(map(str, ids)), "--logits=l.npy", "--json"]
        self.assertEqual(self.report(self.alone(gpt2x(*words)))["prompt_tokens"], 1024)
        logits, want = np.load("l.npy"), self.peer_logits(ids, 1024)
        self.assertEqual(logits.argmax(1).tolist(), want.argmax(1).tolist())
        # f32 shifts a few whole rows by more than 2e-3, in transformers too. No probability moves.
        errors = logits - want
        self.assertLess(np.abs(errors - errors.mean(1, keepdims=True)).max(), 2e-3)
        self.assertLess(np.quantile(np.abs(errors).max(1), 0.99), 2e-3)
        self.assertLess(np.abs(errors).max(), 5e-3)

    def test_the_pinned_digest(self):
        words = ["generate", *MODEL, "--prompt", PROMPTS[0], "--tokens=16", "--json"]
        report = self.report(self.alone(gpt2x(*words, "--check")))
        self.assertEqual((report["digest"], report["check"]["coverage"]), (PINNED, "all"))
        for split in ("layers", "tensor"):
            report = self.report(self.job(gpt2x.on_ranks(2, *words, "--split", split)))
            self.assertEqual(report["digest"], PINNED, split)

    def test_a_long_prompt_leaves_the_others_their_part_of_a_check(self):
        words = ["score", *MODEL, "--prompt", " a" * 300, "--ids=1,2", "--check", "--json"]
        outcome = self.alone(gpt2x(*words), env=os.environ | {"OMP_NUM_THREADS": "1"})
        self.assertEqual([r["check"]["coverage"] for r in self.reports(outcome)], ["sample", "all"])

    def test_token_ids(self):
        paths = [
            path
            for pattern in ("docs/*.md", "mesh/**/*.[ch]", "tests/*/*.py")
            for path in ROOT.glob(pattern)
        ]
        self.assertGreater(len(paths), 50)
        texts = SCRIPTS + [path.read_bytes().decode() for path in paths]
        cases = [{"text": text, "ids": self.tokenizer.encode(text)} for text in texts]
        if more := os.environ.get("MESH_TOKENIZER_CASES"):
            cases += json.loads((ROOT / more).read_bytes())
        for number, case in enumerate(cases):
            Path(str(number)).write_bytes(case["text"].encode())
        prompts = [f"--prompt-file={number}" for number in range(len(cases))]

        for files in (["tokenizer.json"], ["vocab.json", "merges.txt"]):
            folder = self.new_folder()
            for name in files:
                (folder / name).symlink_to(FOLDER / name)
            reports = self.reports(
                self.alone(gpt2x("tokenize", "--model", folder, *prompts, "--json"))
            )
            for report, case in zip(reports, cases, strict=True):
                self.assertEqual((report["text"], report["ids"]), (case["text"], case["ids"]))
