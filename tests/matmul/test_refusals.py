"""Bad input gives status 2 on every rank and one message, and changes no file."""

import io
import os
from pathlib import Path

import numpy as np
from jobs import JobTest, folder_contents, matmul


def saved(array, save=np.save):
    file = io.BytesIO()
    save(file, array)
    return file.getvalue()


GOOD = saved(np.ones((3, 3), "f4"))


def with_shape(shape):
    """GOOD with other words in place of its shape, and of as much of its padding."""
    return GOOD.replace(b"(3, 3), }".ljust(len(shape) + 1), shape + b"}")


BAD_FILES = [
    (b"", "the file is empty"),
    (b"1,2,3\n4,5,6\n", "not a .npy file"),
    (GOOD[:4], "cut short inside its header"),
    (GOOD[:60], "cut short inside its header"),
    (GOOD[:-1], "needs 36 bytes of data, and it has 35"),
    (GOOD.replace(b"NUMPY\1", b"NUMPY\4"), "version 4.0 is unknown"),
    (b"\x93NUMPY\2\0\xff\xff\xff\xff{}", "header claims 4294967295 bytes"),
    (GOOD.replace(b"descr", b"color"), "unknown key 'color'"),
    (GOOD.replace(b"False", b"Maybe"), "malformed fortran_order"),
    (with_shape(b"(3, -3)"), "malformed shape"),
    (with_shape(b"(3, 3), 'shape': (3, 3)"), "gives shape twice"),
    (with_shape(b"(1000000000, 1000000000)"), "needs 4000000000000000000 bytes"),
    (with_shape(b"(4294967296, 4294967296)"), "impossibly large"),
    (with_shape(b"(3, 18446744073709551619)"), "impossibly large"),
    (saved(np.float32(1)), "0 dimensions"),
    (saved(np.ones((3, 3, 3))), "3 dimensions"),
    (saved(np.ones((3, 3), "i4")), "integers ('<i4')"),
    (saved(np.ones((3, 3), bool)), "booleans"),
    (saved(np.ones((3, 3), "c8")), "complex numbers"),
    (saved(np.full((3, 3), "word")), "text"),
    (saved(np.full((3, 3), None)), "Python objects"),
    (saved(np.ones((3, 3), "f4,f4")), "records"),
    (saved(np.ones((3, 3)), np.savez), "zip archive"),
]

BAD_COMMANDS = [
    ("", "give two .npy files"),
    ("a.npy a.npy a.npy", "there are 3"),
    ("a.npy a.npy --size 1x1x1", "not both"),
    ("a.npy a.npy --seed 1", "go with --size"),
    ("a.npy a.npy --frob", "unknown option --frob"),
    ("a.npy a.npy --check -xy", "unknown option -x"),
    ("a.npy a.npy --json=1", "--json takes no value"),
    ("a.npy a.npy --tile", "--tile needs a value"),
    ("a.npy a.npy --tile 0x1x1", "--tile '0x1x1': expected MxNxK"),
    ("a.npy a.npy --grid 2", "--grid '2': expected PxQ"),
    ("a.npy a.npy --mode fast", "--mode 'fast'"),
    ("a.npy a.npy --repeat 0", "--repeat '0'"),
    ("a.npy a.npy --expect abc", "64 hexadecimal digits"),
    ("a.npy a.npy --timeout -3", "--timeout '-3'"),
    ("a.npy a.npy --weight -1", "--weight '-1'"),
    ("a.npy a.npy --device abacus", "unknown device 'abacus'"),
    ("a.npy a.npy --device cuda:99", "device cuda:99 is missing"),
    ("--size 1x1", "--size '1x1'"),
    ("--size 1x-1x1", "--size '1x-1x1'"),
    ("--size 1x1x1 --type f16", "f32 or f64"),
    ("--size 1x1x1 --seed 18446744073709551616", "below 2^64"),
    ("a.npy .", "a directory"),
    ("a.npy pipe", "a pipe"),
    ("a.npy " + "n" * 5000, "File name too long"),
    ("a.npy a.npy -o .", "cannot write .: Is a directory"),
    ("a.npy a.npy -o pipe", "not a regular file"),
    ("a.npy a.npy -o loop", "Too many levels of symbolic links"),
    ("a.npy a.npy -o " + "n" * 300, "File name too long"),
    ("a.npy a.npy -o " + "n" * 5000, "File name too long"),
]

# One of each kind that is found after the ranks have met.
BAD_JOBS = [
    ("a.npy missing.npy", "missing.npy: No such file"),
    ("a.npy cut.npy", "cut.npy: the file is cut short"),
    ("a.npy integers.npy", "integers.npy: it holds integers"),
    ("a.npy b.npy", "a.npy is (3, 3) and b.npy is (4, 3)"),
    ("a.npy a.npy --tile 512x512x64", "tile 512x512x64 is impossible"),
    ("a.npy a.npy --grid 2x2", "grid 2x2 is impossible: the job has 3 ranks"),
    ("a.npy a.npy -o nowhere/c.npy", "cannot write nowhere/c.npy: No such file"),
    ("--size 9000000x9000000x1", "memory"),
]

# The command of ranks 0 and 1, and that of rank 2.
ODD_ONE_OUT = [
    ("--size 4x4x4", "--size 4x4x5", "--size 4x4x5"),
    ("--size 4x4x4", "--size 4x4x4 --seed 1", "--seed 1"),
    ("--size 3x3x3", "a.npy a.npy", "A.npy B.npy"),
    ("a.npy a.npy", "a.npy other.npy", "other.npy"),
    ("a.npy a.npy", "a.npy missing.npy", "missing.npy: No such file"),
    ("a.npy a.npy", "a.npy a.npy --grid 1x3", "--grid 1x3"),
    ("a.npy a.npy", "a.npy a.npy --check", "--check"),
    ("a.npy a.npy", "a.npy a.npy -o d.npy", "-o d.npy"),
    ("a.npy a.npy", "--help", "--help"),
    ("a.npy a.npy", "a.npy a.npy --device cpu:9", "cpu:9 is missing"),
    ("a.npy a.npy --timeout 99", "--frob --timeout 99", "unknown option --frob"),
]


class Refusals(JobTest):
    def setUp(self):
        super().setUp()
        np.save("a.npy", np.ones((3, 3), "f4"))
        np.save("other.npy", np.zeros((3, 3), "f4"))
        np.save("b.npy", np.ones((4, 3), "f4"))
        np.save("integers.npy", np.ones((3, 3), int))
        Path("cut.npy").write_bytes(GOOD[:-1])
        Path("c.npy").write_text("an earlier output")
        os.mkfifo("pipe")
        os.symlink("loop", "loop")
        self.before = folder_contents()

    def assert_refused(self, outcome, *causes):
        super().assert_refused(outcome, *causes)
        self.assertEqual(folder_contents(), self.before)


class Alone(Refusals):
    def test_bad_files(self):
        path = self.new_folder() / "bad.npy"
        for contents, cause in BAD_FILES:
            with self.subTest(cause):
                path.write_bytes(contents)
                outcome = self.alone(matmul("a.npy", path, "-o", "c.npy"))
                self.assert_refused(outcome, f"{path}: ", cause)

    def test_bad_commands(self):
        for words, cause in BAD_COMMANDS:
            with self.subTest(words[:60]):
                self.assert_refused(self.alone(matmul("-o", "c.npy", *words.split())), cause)

    def test_a_limit_on_file_size(self):
        command = matmul("--size", "999x999x1", "-o", "c.npy", "--device", "cpu")
        outcome = self.alone(["prlimit", "--fsize=1000000", *command])
        self.assert_refused(outcome, "cannot write c.npy: File too large")

    def test_a_full_standard_output(self):
        outcome = self.alone(["sh", "-c", '"$@" >/dev/full', "sh", *matmul("a.npy", "a.npy")])
        self.assert_refused(outcome, "standard output: No space left")


class Together(Refusals):
    def test_bad_jobs(self):
        for words, cause in BAD_JOBS:
            with self.subTest(words):
                self.assert_refused(
                    self.job(matmul.on_ranks(3, "-o", "c.npy", *words.split())), cause
                )

    def test_the_rank_that_differs_is_named(self):
        for usual, odd, cause in ODD_ONE_OUT:
            with self.subTest(odd):
                commands = matmul.on_ranks(2, "-o", "c.npy", *usual.split())
                commands.append(matmul("-o", "c.npy", *odd.split(), rank=2))
                self.assert_refused(self.job(commands), "rank 2 on ", cause)

    def test_one_rank_with_too_little_memory(self):
        command = matmul("--size", "20000x20000x1", "-o", "c.npy", "--device", "cpu")
        commands = [[*command, "--weight=0.01"], ["prlimit", f"--data={2**30}", *command]]
        self.assert_refused(self.job(commands), "rank 1 on ", "cannot allocate")
