"""Starts a program as its users do, and gives what every rank did.

MESH_PROGRAMS is the folder that holds the programs. The ranks take the devices of
MESH_TEST_DEVICES, a list such as "cpu,opencl", in turn.
"""

import json
import os
import subprocess
import tempfile
import time
import unittest
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(os.environ["MESH_PROGRAMS"]).resolve()
DEVICES = os.environ.get("MESH_TEST_DEVICES", "cpu").split(",")
PATIENCE = 120  # seconds, after which a job counts as hung
DEADLINE = ["timeout", "-k", "3", str(PATIENCE)]

# mpirun gives one status, and ends the job at the first that is not 0. So the ranks note their own.
NOTE_STATUS = ["sh", "-c", '"$@"; echo $? >"$NOTES/$OMPI_COMM_WORLD_RANK"', "sh"]


class Program:
    def __init__(self, name):
        self.path = PROGRAMS / name

    def __call__(self, *words, rank=0):
        """Returns one rank's command. A --device among the words wins."""
        return [self.path, "--device", DEVICES[rank % len(DEVICES)], *words]

    def on_ranks(self, count, *words):
        return [self(*words, rank=rank) for rank in range(count)]


matmul, gpt2x = Program("matmul"), Program("gpt2x")


def mpirun(commands):
    """Returns the command that starts one rank for each of the commands."""
    sections = [word for command in commands for word in (":", "-n", "1", *command)]
    return [*DEADLINE, "mpirun", *sections[1:]]


def wait_until(condition):
    end = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > end:
            raise TimeoutError(condition)
        time.sleep(0.001)


@dataclass
class Outcome:
    statuses: list  # by rank
    output: str
    errors: str


class JobTest(unittest.TestCase):
    """Each test runs in an empty folder."""

    def setUp(self):
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(self.new_folder())

    def new_folder(self):
        folder = tempfile.TemporaryDirectory(prefix="meshrt-test-")
        self.addCleanup(folder.cleanup)
        return Path(folder.name)

    def alone(self, command, **options):
        """Runs a command without mpirun."""
        done = subprocess.run([*DEADLINE, *command], capture_output=True, text=True, **options)
        return Outcome([done.returncode], done.stdout, done.stderr)

    def job(self, commands, within=()):
        """Runs a rank for each command. `within` is a command that runs mpirun."""
        notes = self.new_folder()
        launcher = mpirun([*NOTE_STATUS, *command] for command in commands)
        done = self.alone([*within, *launcher], env={**os.environ, "NOTES": str(notes)})
        self.assertEqual(done.statuses, [0], done.errors)
        done.statuses = [int((notes / str(rank)).read_text()) for rank in range(len(commands))]
        return done

    def reports(self, outcome, status=0):
        """Returns the lines of JSON of a job in which every rank exited with `status`."""
        self.assertEqual(set(outcome.statuses), {status}, outcome)
        return [json.loads(line) for line in outcome.output.splitlines()]

    def report(self, outcome, status=0):
        reports = self.reports(outcome, status)
        self.assertEqual(outcome.output.count("\n"), 1, outcome)
        return reports[0]

    def assert_refused(self, outcome, *causes):
        """Every rank exited with 2, and the job printed one line, which holds the causes."""
        self.assertEqual(set(outcome.statuses), {2}, outcome)
        self.assertEqual(outcome.output, "")
        self.assertRegex(outcome.errors, r"\A(matmul|gpt2x): .*\n\Z")
        for cause in causes:
            self.assertIn(cause, outcome.errors)


def folder_contents():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}
