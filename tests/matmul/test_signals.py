"""A job that is stopped or ended from outside."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from jobs import DEADLINE, PATIENCE, JobTest, folder_contents, matmul, mpirun, wait_until

NOTE_PID = ["sh", "-c", 'echo $$ >"$0.new"; mv "$0.new" "$0"; exec "$@"']


def has_open(pid, name):
    with suppress(FileNotFoundError):  # a file was closed meanwhile
        return any(file.readlink().name == name for file in Path(f"/proc/{pid}/fd").iterdir())
    return False


def draft_has_data():
    with suppress(FileNotFoundError):  # the trial draft came and went
        return any(draft.stat().st_blocks > 8 for draft in Path().glob(".meshrt-*"))
    return False


class Signals(JobTest):
    def start(self, ranks, *words):
        """Returns the launcher's process and the ranks' ids. One rank runs without mpirun."""
        notes = [self.new_folder() / "pid" for _ in range(ranks)]
        commands = [[*NOTE_PID, notes[r], *matmul(*words, rank=r)] for r in range(ranks)]
        command = mpirun(commands) if ranks > 1 else [*DEADLINE, *commands[0]]
        job = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.terminate)
        wait_until(lambda: all(note.exists() for note in notes))
        return job, [int(note.read_text()) for note in notes]

    def test_the_watchdog_names_a_stopped_rank_and_not_a_busy_one(self):
        np.save("a.npy", np.ones((999, 999), "f4"))
        job, pids = self.start(3, "a.npy", "a.npy", "--repeat=1000000", "--timeout=2", "-oc.npy")
        wait_until(lambda: all(has_open(pid, "a.npy") for pid in pids))
        time.sleep(3)
        self.assertIsNone(job.poll())

        os.kill(pids[1], signal.SIGSTOP)
        output, errors = job.communicate(timeout=PATIENCE)
        self.assertEqual((job.returncode, output, errors.count("matmul: ")), (2, "", 1), errors)
        self.assertRegex(errors, r"matmul: rank 1 on \S+ has been silent for 2 seconds")
        self.assertEqual(os.listdir(), ["a.npy"])

    def test_a_rank_that_never_joins_ends_the_job(self):
        outcome = self.alone(mpirun([matmul("--size=1x1x1", "--timeout=1"), ["sleep", "999"]]))
        self.assertEqual(outcome.statuses, [2])
        self.assertIn("matmul: MPI did not start in 11 seconds", outcome.errors)

    def test_a_signal_while_saving_leaves_no_draft(self):
        Path("c.npy").write_text("an earlier output")
        before = folder_contents()
        for ranks, number in [(1, signal.SIGTERM), (1, signal.SIGINT), (2, signal.SIGTERM)]:
            with self.subTest(ranks=ranks, signal=number.name):
                job, pids = self.start(ranks, "--size", "8192x8192x1", "-o", "c.npy")
                wait_until(draft_has_data)
                os.kill(pids[-1], number)
                job.communicate(timeout=PATIENCE)
                self.assertIn(job.returncode, (-number, 128 + number))
                self.assertEqual(os.listdir(), ["c.npy"])
                self.assertEqual(folder_contents(), before)
