"""One digest for each case, on any devices, ranks, grid, tile and weights. For real GPUs too."""

import definition
from definition import DIGESTS, DOUBLE, LONG, RAGGED, TINY
from jobs import DEVICES, JobTest, matmul

# A case, and each rank's own options.
JOBS = [
    *((case, [""] * ranks) for case in (RAGGED, LONG) for ranks in (1, 2, 3, 4, 7)),
    (DOUBLE, [""] * 3),
    (TINY, [""] * 7),
    (LONG, ["--grid 1x4"] * 4),
    (LONG, ["--grid 4x1"] * 4),
    (LONG, ["--grid 2x3"] * 6),
    (RAGGED, ["--grid 2x2 --repeat 3"] * 4),
    (RAGGED, ["--tile 64x64x16", "--tile 7x5x3", "--tile 32x32x32"]),
    (RAGGED, ["--weight 0.3", "--weight 7", "--weight 0.000001"]),
]


class Digests(JobTest):
    def test_numpy_gives_the_pinned_digests(self):
        for case, pinned in DIGESTS.items():
            with self.subTest(case):
                self.assertEqual(definition.digest(definition.generated_product(case)), pinned)

    def test_every_job_gives_the_pinned_digest(self):
        for case, own_options in JOBS:
            with self.subTest(case=case, own_options=own_options):
                # By default a CPU beside a GPU would get an empty share of so small a product.
                words = [*definition.options(case), "--weight", "1", "--check", "--json"]
                commands = [matmul(*words, *o.split(), rank=r) for r, o in enumerate(own_options)]
                report = self.report(self.job(commands))
                self.assertEqual(report["digest"], DIGESTS[case])
                self.assertEqual(report["check"]["coverage"], "all")
                for rank, info in enumerate(report["ranks"]):
                    self.assertRegex(info["device"], "^" + DEVICES[rank % len(DEVICES)])
