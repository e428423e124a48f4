"""examples/sharded_product.c, whose path is MESH_EXAMPLE, prints what the definition gives."""

import os

import definition
import numpy as np
from jobs import DEVICES, JobTest


class Example(JobTest):
    def test_any_ranks_print_the_gram_matrix(self):
        x = np.float32(1) / np.add.outer(np.arange(1, 5001), np.arange(96)).astype("f4")
        gram = definition.product(x.T, x)
        want = f"G[0][0] {gram[0, 0]:.9g}\ndigest  {definition.digest(gram)}\n"
        for ranks in (1, 4):
            with self.subTest(ranks=ranks):
                devices = (DEVICES * ranks)[:ranks]
                outcome = self.job([[os.environ["MESH_EXAMPLE"], device] for device in devices])
                self.assertEqual((outcome.statuses, outcome.output), ([0] * ranks, want))
