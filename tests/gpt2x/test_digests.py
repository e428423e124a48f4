"""One digest for each prompt, on any devices, ranks, split and chunk. 8 launches, for real GPUs."""

import folders
from folders import ids_option, some_ids
from jobs import DEVICES, JobTest, gpt2x

# A command, and each prompt's length with its digest. A released digest never changes.
SCORE = (
    "score",
    {
        1: "ceb8f9a8fcfebae98b837544704aef05dbdb86a040c76384b405653a7a6b0674",
        75: "db311a81a69a8e0289d273d05af2f0c217b601c6482d25e7442d6d01bce874fc",
        140: "40f9880c41a82148fd39cd85d11c811f90e739671a012e3d1d6685b0109719a8",
    },
)
GENERATE = (
    "generate --tokens 45 --top-p 0.9 --seed 7",
    {
        1: "8ab440a348ecf2c38fb64da44a004d2a4adf406a8ed5caf0063289fbb54ffc23",
        9: "c85c3aeea333203e69a5dde5195fa50a96c0337ea037dc20066fee43ba51de3e",
        40: "818c71dd9fe323d4db719f95346fd5b1016ca35becd9a731cfc28ea5b4693a53",
    },
)

JOBS = [
    (SCORE, 1, ""),
    (GENERATE, 1, "--chunk 7"),
    (SCORE, 2, "--split tensor --chunk 33"),
    (GENERATE, 2, "--split layers"),
    (SCORE, 3, "--split layers --chunk 1"),
    (GENERATE, 3, "--split tensor"),
    (GENERATE, 4, "--split tensor --chunk 2"),
    (SCORE, 5, "--split layers"),
]


class Pinned(JobTest):
    def assert_pinned(self, jobs):
        model = folders.write()
        for (command, digests), ranks, options in jobs:
            with self.subTest(command=command, ranks=ranks, options=options):
                prompts = [word for length in digests for word in ids_option(some_ids(length))]
                # By default a CPU beside a GPU would get an empty share of so small a model.
                words = f"{command} {options} --weight 1 --check --json".split()
                reports = self.reports(self.job(gpt2x.on_ranks(ranks, *words, *model, *prompts)))
                self.assertEqual([report["digest"] for report in reports], [*digests.values()])
                self.assertEqual({report["check"]["coverage"] for report in reports}, {"all"})
                for rank, info in enumerate(reports[0]["ranks"]):
                    self.assertRegex(info["device"], "^" + DEVICES[rank % len(DEVICES)])


class Digests(Pinned):
    def test_every_job_gives_the_pinned_digests(self):
        self.assert_pinned(JOBS)
