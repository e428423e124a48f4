"""The rank counts that test_digests leaves out, and what each rank holds."""

import folders
import test_digests
from jobs import gpt2x
from test_digests import GENERATE, SCORE

JOBS = [
    (SCORE, 1, "--split tensor --chunk 64"),
    (GENERATE, 4, "--split layers --chunk 5"),
    (GENERATE, 5, "--split tensor"),
]

# Each rank's weight, which is also its part of the model, within a layer.
SHARES = [("layers", [1, 1, 1]), ("tensor", [1, 1, 1]), ("layers", [1, 3]), ("tensor", [3, 1])]
FIXED_BYTES = 9 << 20  # the buffer that weights are loaded through, and small ones


class Splits(test_digests.Pinned):
    def test_every_job_gives_the_pinned_digests(self):
        self.assert_pinned(JOBS)

    def test_a_rank_holds_only_its_share(self):
        shape = {"n_embd": 192, "n_head": 12, "n_layer": 12}
        size = sum(values.nbytes for values in folders.weights(**shape).values())
        model = folders.write(**shape)
        for split, weights in SHARES:
            with self.subTest(split=split, weights=weights):
                words = ["generate", *model, "--ids=1,2", "--tokens=2", "--split", split, "--json"]
                report = self.report(self.job([gpt2x(*words, f"--weight={w}") for w in weights]))
                for weight, rank in zip(weights, report["ranks"], strict=True):
                    held = (rank["peak_bytes"] - FIXED_BYTES) / size
                    self.assertAlmostEqual(held, weight / sum(weights), delta=1 / 12)
