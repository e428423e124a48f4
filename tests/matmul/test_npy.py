"""Files as NumPy writes them go in, and a file that NumPy reads comes out."""

import os
import struct
from pathlib import Path

import definition
import numpy as np
from definition import sample
from jobs import JobTest, matmul

FILES = ["a.npy", "b.npy", "-o", "c.npy", "--check", "--json"]


def specials(dtype):
    """A column of the values that hardware treats differently."""
    limits = np.finfo(dtype)
    values = [0, 1, limits.smallest_subnormal, limits.smallest_normal, limits.max, np.inf, np.nan]
    return np.array([values, np.negative(values)], dtype).reshape(-1, 1)


SMALL = {
    "f32": (sample((13, 37)), sample((37, 11))),
    "f64": (sample((13, 37), "f8"), sample((37, 11), "f8")),
    "f16": (sample((13, 37), "f2"), sample((37, 11), "f2")),
    "f32 and f64": (sample((13, 37)), sample((37, 11), "f8")),
    "f64 and f16": (sample((13, 37), "f8"), sample((37, 11), "f2")),
    "big-endian": (sample((13, 37), ">f4"), sample((37, 11), ">f2")),
    "Fortran order": (sample((13, 37), ">f8", "F"), sample((37, 11), "f4", "F")),
    "vector times matrix": (sample((37,)), sample((37, 11))),
    "matrix times vector": (sample((13, 37)), sample((37,))),
    "no rows": (sample((0, 5)), sample((5, 3))),
    "no columns": (sample((4, 5)), sample((5, 0))),
    "empty vectors": (sample((0,)), sample((0,))),
    "special f16": (specials("f2"), specials("f2").T),
    "special f32": (specials("f4"), specials("f4").T),
    "special f64": (specials("f8"), specials("f8").T),
    "special f32 widened": (specials("f4"), specials("f8").T),
}

# Shares of these take several pieces, long and short runs of a file, or none of it.
SHARDED = {
    "C order": (sample((601, 523)), sample((523, 515))),
    "Fortran order": (sample((2203, 523), "f4", "F"), sample((523, 7), ">f2", "F")),
    "tall": (sample((70001, 5), "f8"), sample((5, 3), "f2")),
    "tall, in Fortran order": (sample((140009, 3), "f4", "F"), sample((3,))),
    "wide": (sample((2, 3)), sample((3, 300007), ">f4")),
    "wide, in Fortran order": (sample((2, 5)), sample((5, 70001), "f4", "F")),
    "dot product": (sample((1009,)), sample((1009,))),
    "no terms": (sample((4, 0)), sample((0, 3))),
}

# Dictionaries that other writers and older NumPys make, and the bytes of padding after them.
HEADERS = [
    ("{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }", 300),
    ("{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }", 60001),
    ('{"shape":(3,4,),"fortran_order":False,"descr":"=f4"}', 0),
    ("{u'descr': u'<f4', u'fortran_order': False, u'shape': (3L, 4L)}", 1),
]


class Npy(JobTest):
    def assert_product(self, outcome, a, b):
        want = definition.product(a, b)
        self.assertEqual(self.report(outcome)["digest"], definition.digest(want))
        got = np.load("c.npy")
        self.assertEqual((got.shape, got.dtype), (want.shape, want.dtype))
        self.assertEqual(definition.digest(got), definition.digest(want))
        self.assertEqual(os.path.getsize("c.npy"), 128 + want.nbytes)

    def try_arrays(self, table, run):
        for name, (a, b) in table.items():
            with self.subTest(name):
                np.save("a.npy", a)
                np.save("b.npy", b)
                self.assert_product(run(), a, b)


class Alone(Npy):
    def test_types_orders_and_shapes(self):
        self.try_arrays(SMALL | SHARDED, lambda: self.alone(matmul(*FILES)))

    def test_format_versions(self):
        a, b = SMALL["f32"]
        np.save("b.npy", b)
        for version in (1, 2, 3):
            with self.subTest(version):
                with open("a.npy", "wb") as file:
                    np.lib.format.write_array(file, a, (version, 0))
                self.assert_product(self.alone(matmul(*FILES)), a, b)

    def test_long_and_unusual_headers(self):
        a, b = sample((3, 4)), sample((4, 2))
        np.save("b.npy", b)
        for dictionary, padding in HEADERS:
            with self.subTest(dictionary=dictionary, padding=padding):
                text = (dictionary + " " * padding + "\n").encode()
                header = b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text
                Path("a.npy").write_bytes(header + a.tobytes())
                self.assert_product(self.alone(matmul(*FILES)), a, b)

    def test_the_output_may_replace_an_input_through_a_link(self):
        a, b = SMALL["f32"]
        np.save("a.npy", a)
        np.save("b.npy", b)
        os.chmod("a.npy", 0o640)
        os.symlink("a.npy", "c.npy")
        self.assert_product(self.alone(matmul(*FILES)), a, b)
        self.assertEqual(os.readlink("c.npy"), "a.npy")
        self.assertEqual(os.stat("a.npy").st_mode & 0o777, 0o640)
        self.assertEqual(sorted(os.listdir()), ["a.npy", "b.npy", "c.npy"])


class Together(Npy):
    def test_each_rank_reads_and_writes_its_share(self):
        commands = matmul.on_ranks(4, *FILES, "--grid=2x2", "--weight=1")
        self.try_arrays(SHARDED, lambda: self.job(commands))
