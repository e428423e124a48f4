"""What generate, score and tokenize report, on one rank."""

import fcntl
import hashlib
import os
import subprocess
from pathlib import Path

import float64
import folders
import numpy as np
from folders import CONFIG, END, HELLO, LONG_WORD, ids_option, some_ids
from jobs import DEADLINE, JobTest, gpt2x

CONTEXT, VOCABULARY = CONFIG["n_positions"], CONFIG["vocab_size"]
KEYS = """ids text digest arithmetic mode seconds prompt_tokens logprobs perplexity stop check
    as_expected transport ranks""".split()

TOKENIZED = {
    "": [],
    "hello hell": [HELLO, 32, 258],
    "é\r\n\0": [0xC3, 0xA9, 13, 10, 0],
    "\ufeff<|endoftext|>": [0xEF, 0xBB, 0xBF, END],
}

# What the model says, and what a terminal gets.
STREAMED = {
    "é€🦙\n\t".encode(): "é€🦙\n\t",
    b"\xf0\x9f\xa6!\x80\xe2\x82": "\ufffd!\ufffd\ufffd",
    "\x1b[2J\r\a\0\x7f\x9b".encode(): r"\x1b[2J\x0d\x07\x00\x7f\xc2\x9b",
}


def digest(logits):
    return hashlib.sha256(logits.tobytes()).hexdigest()


class Results(JobTest):
    def setUp(self):
        super().setUp()
        self.model = folders.write()

    def results(self, *words, status=0):
        return self.reports(self.alone(gpt2x(*words, *self.model, "--json")), status)

    def with_logits(self, *words):
        [report] = self.results(*words, "--logits", "l.npy")
        logits = np.load("l.npy")
        self.assertEqual((logits.dtype, report["digest"]), ("f4", digest(logits)))
        return report, logits

    def assert_scored(self, report, logprobs, logits, ids):
        want = float64.log_softmax(logits)[range(len(ids)), ids]
        np.testing.assert_allclose(logprobs, want, rtol=0, atol=2e-6)
        self.assertAlmostEqual(report["perplexity"] / np.exp(-want.mean()), 1, delta=1e-5)

    def test_generate_is_greedy_and_agrees_with_score(self):
        report, logits = self.with_logits("generate", "--prompt", "hello!")
        self.assertEqual(list(report), KEYS)
        self.assertEqual((report["arithmetic"], report["mode"]), (1, "exact"))
        self.assertEqual((report["prompt_tokens"], report["stop"]), (2, "tokens"))
        self.assertEqual(logits.shape, (32, VOCABULARY))
        self.assertEqual(report["ids"], logits.argmax(1).tolist())
        self.assert_scored(report, report["logprobs"], logits, report["ids"])
        _, scored = self.with_logits("score", *ids_option([HELLO, 33, *report["ids"]]))
        self.assertEqual(digest(scored[1:-1]), report["digest"])

    def test_score_has_a_row_for_each_token(self):
        report, logits = self.with_logits("score", "--prompt", "hello é")
        self.assertEqual(list(report), KEYS)
        self.assertEqual((report["ids"], report["text"]), ([HELLO, 32, 0xC3, 0xA9], "hello é"))
        self.assertEqual((len(logits), report["logprobs"][0], report["stop"]), (4, None, None))
        self.assert_scored(report, report["logprobs"][1:], logits, report["ids"][1:])
        [report] = self.results("score", "--ids", "1")
        self.assertEqual((report["logprobs"], report["perplexity"]), ([None], None))

    def test_score_windows_start_half_a_context_apart(self):
        ids = some_ids(150)
        report, logits = self.with_logits("score", *ids_option(ids))
        self.assert_scored(report, report["logprobs"][1:], logits, ids[1:])
        for first, first_row, end in [(0, 0, 75), (37, 75, 112), (74, 112, 149), (111, 149, 150)]:
            _, window = self.with_logits("score", *ids_option(ids[first:end]))
            self.assertEqual(digest(window[first_row - first :]), digest(logits[first_row:end]))

    def test_a_batch_equals_each_prompt_alone_at_any_chunk(self):
        prompts = [ids_option(some_ids(length)) for length in (70, 1, CONTEXT, 33)]
        for command in (["score"], ["generate"], ["generate", "--top-k=40", "--seed=3"]):
            reports, logits = zip(*(self.with_logits(*command, *p) for p in prompts), strict=True)
            for chunk in (1, 3, 32, 8192):
                with self.subTest(command=command, chunk=chunk):
                    words = [*command, *sum(prompts, []), f"--chunk={chunk}", "--logits=l.npy"]
                    for got, want in zip(self.results(*words), reports, strict=True):
                        for key in ("digest", "ids", "text", "logprobs", "stop"):
                            self.assertEqual(got[key], want[key])
                    self.assertEqual(digest(np.load("l.npy")), digest(np.concatenate(logits)))

    def test_sampling_options_reach_the_sampler(self):
        def ids(options):
            return self.results("generate", "--ids=1", *options.split())[0]["ids"]

        for options in (
            "--top-k=1",
            "--top-p=1e-9",
            "--temperature=1e-9",
            "--temperature=0 --seed=1",
        ):
            self.assertEqual(ids(options), ids(""), options)
        self.assertEqual(ids("--seed=0"), ids("--temperature=1"))
        self.assertNotEqual(ids("--seed=0"), ids(f"--seed={2**63}"))

    def test_generation_stops_at_a_full_context(self):
        for length, new in [(CONTEXT - 2, 3), (CONTEXT, 1)]:
            report, _ = self.with_logits(
                "generate", *ids_option(some_ids(length)), "--tokens=2147483647"
            )
            self.assertEqual((len(report["ids"]), report["stop"]), (new, "context"))

    def test_expect_decides_the_status_and_whether_logits_are_saved(self):
        words = ["score", "--ids=1,2", "--ids=3"]
        first, second = (report["digest"] for report in self.results(*words))
        for given, status, verdicts in [
            (first, 1, [True, False]),
            (second.upper(), 0, [True, True]),
        ]:
            options = ["--expect", first, "--expect", given, "--logits=l.npy"]
            reports = self.results(*words, *options, status=status)
            self.assertEqual([report["as_expected"] for report in reports], verdicts)
            self.assertEqual(Path("l.npy").exists(), status == 0)

    def test_tokenize_needs_only_the_tokenizer(self):
        for name in ("config.json", "model.safetensors"):
            Path("model", name).unlink()
        for text, ids in TOKENIZED.items():
            Path("prompt").write_bytes(text.encode())
            reports = self.results("tokenize", "--prompt-file=prompt", *ids_option(ids))
            self.assertEqual(reports, [{"ids": ids, "text": text}] * 2)
        command = gpt2x("tokenize", *self.model, "--prompt-file=/dev/stdin", "--prompt=")
        self.assertEqual(self.alone(command, input="hello!").output, f"{HELLO},33\n\n")


class Recitals(JobTest):
    def generate(self, script, *words, **options):
        name = f"model {len(os.listdir())}"
        model = folders.write(name, folders.reciting(script), **options)
        return gpt2x("generate", *model, "--ids=0", f"--tokens={len(script)}", *words)

    def test_generation_stops_at_an_end_token(self):
        for ends, count, text in [(END, 3, "ab"), ([7, 98], 2, "a"), (None, 4, "ab<|endoftext|>c")]:
            command = self.generate(
                [97, 98, END, 99], "--json", "--logits=l.npy", eos_token_id=ends
            )
            report = self.report(self.alone(command))
            self.assertEqual((len(report["ids"]), len(np.load("l.npy"))), (count, count))
            self.assertEqual((report["text"], report["stop"]), (text, "end" if ends else "tokens"))

    def test_ids_stand_in_for_text_without_a_tokenizer(self):
        self.assertRegex(
            self.alone(self.generate(b"ab", tokenizer=False)).output, r"\Aids +97,98\n"
        )
        report = self.report(self.alone(self.generate(b"ab", "--json", tokenizer=False)))
        self.assertIsNone(report["text"])

    def test_each_write_is_whole_characters_that_cannot_steer_a_terminal(self):
        for script, shown in STREAMED.items():
            with self.subTest(shown):
                reader, writer = os.pipe2(os.O_DIRECT)  # a read gives one write
                subprocess.run([*DEADLINE, *self.generate(script)], stdout=writer, check=True)
                os.close(writer)
                writes = [data.decode() for data in iter(lambda r=reader: os.read(r, 4096), b"")]
                os.close(reader)
                self.assertEqual("".join(writes).split("\n\ntokens ")[0], shown)
                self.assertGreater(len(writes), 3)

                outcome = self.alone(self.generate(script, "--json"))
                self.assertTrue(outcome.output.isascii())
                self.assertEqual(self.report(outcome)["text"], script.decode(errors="replace"))

    def test_check_finds_weights_that_differ_from_the_file(self):
        script = [LONG_WORD] * 40
        command = [*DEADLINE, *self.generate(script, "--check", "--logits=l.npy")]
        reader, writer = os.pipe()
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)  # so the text waits for its reader
        with subprocess.Popen(command, stdout=writer, stderr=writer) as job, open(reader) as output:
            os.close(writer)
            os.read(reader, 1)
            tensors = folders.reciting(script)
            tensors["lm_head.weight"][5, 0] = 1
            folders.write_tensors(Path("model 0/model.safetensors"), tensors)
            self.assertRegex(output.read(), r"40 DIFFER from mesh_ref\n +first at \(0, 5\)")
        self.assertEqual((job.returncode, Path("l.npy").exists()), (1, False))
