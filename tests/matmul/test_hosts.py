"""What needs namespaces: three hosts that talk UCX over TCP, and a small disk."""

import os
from pathlib import Path

import definition
import numpy as np
from definition import DIGESTS, LONG
from jobs import JobTest, matmul, mpirun

HOSTS = Path(__file__).resolve().parents[1] / "hosts"


def after(script):
    """Returns a command that runs the script and then its own arguments."""
    return ["sh", "-ec", script + '; "$@"', "sh"]


class Hosts(JobTest):
    def test_the_pinned_digest_holds(self):
        commands = matmul.on_ranks(
            3, *definition.options(LONG), "--weight=1", "-o", "c.npy", "--json"
        )
        report = self.report(self.job(commands, within=[HOSTS]))
        self.assertEqual([rank["host"] for rank in report["ranks"]], ["ash", "birch", "cedar"])
        self.assertEqual((report["transport"], report["digest"]), ("ucx", DIGESTS[LONG]))
        self.assertEqual(definition.digest(np.load("c.npy")), DIGESTS[LONG])

    def test_a_host_that_lacks_a_folder_is_named(self):
        os.mkdir("data")
        np.save("a.npy", np.eye(3))
        np.save("data/b.npy", np.eye(3))
        hidden = [HOSTS, *after(f'"{HOSTS}" --on cedar mount -t tmpfs tmpfs "$PWD/data"')]
        for words, cause in [
            ("a.npy data/b.npy", "data/b.npy: No such file"),
            ("a.npy a.npy -o data/c.npy", "does not share that folder"),
        ]:
            with self.subTest(words):
                outcome = self.job(matmul.on_ranks(3, *words.split()), within=hidden)
                self.assert_refused(outcome, "rank 2 on cedar: ", cause)
                self.assertEqual(os.listdir("data"), ["b.npy"])

    def test_a_cut_link_ends_the_job(self):
        np.save("a.npy", np.eye(500))
        commands = matmul.on_ranks(3, "a.npy", "a.npy", "--repeat=1000000", "--timeout=2")
        cut = f"""(until ls -l /proc/*/fd 2>&1 | grep -q a.npy; do sleep 0.1; done
                   "{HOSTS}" --on cedar ip link set eth0 down) & :"""
        outcome = self.alone([HOSTS, *after(cut), *mpirun(commands)])
        self.assertEqual(outcome.statuses, [2], outcome)
        self.assertIn("rank 2 on cedar has been silent", outcome.errors)

    def test_a_full_disk(self):
        os.mkdir("disk")
        script = """mount -t tmpfs -o size=64k tmpfs disk; echo earlier >disk/c.npy
                    trap 'cp -r disk afterwards' EXIT"""
        commands = matmul.on_ranks(3, "--size", "200x200x1", "-o", "disk/c.npy")
        outcome = self.job(commands, within=["unshare", "-rm", *after(script)])
        self.assert_refused(outcome, "cannot write disk/c.npy: No space left on device")
        self.assertEqual(os.listdir("afterwards"), ["c.npy"])
        self.assertEqual(Path("afterwards/c.npy").read_text(), "earlier\n")
