"""Arithmetic version 1 in NumPy, sharing nothing with the C code, and digests that it fixes."""

import hashlib

import numpy as np

# (M, N, K, seed, type) of --size. A released digest never changes.
RAGGED = (131, 67, 259, 1, "f32")
LONG = (23, 19, 30011, 2**40 + 5, "f32")  # several panels
DOUBLE = (65, 129, 33, 3, "f64")
TINY = (2, 3, 5, 4, "f32")  # empty shares
DIGESTS = {
    RAGGED: "370b5983fee421af3d28dfda22455fb5b3a18f6a574c2fa7deff40f1ce939158",
    LONG: "ada9ee98f7a9701f92599138664fd46ea46972ed9208c1b730c7c32caa9fcfde",
    DOUBLE: "110bec276b3f7950516c2d885181e9de36866f44fa012df1290c0edd4fd79b55",
    TINY: "2fb24b4f9fc4e8cdefe0a8053957980b6d1f57331c548525a39360dcd2bdff5c",
}


def options(case):
    m, n, k, seed, kind = case
    return ["--size", f"{m}x{n}x{k}", "--seed", str(seed), "--type", kind]


def product(a, b):
    """Exact mode, with the shapes and promotion of NumPy's @, except that f16 widens to f32."""
    kind = np.result_type(a.dtype, b.dtype, np.float32)
    terms_of_a, terms_of_b = a.astype(kind).T, b.astype(kind)
    sums = np.zeros(a.shape[:-1] + b.shape[1:], kind)
    with np.errstate(all="ignore"):
        for column, row in zip(terms_of_a, terms_of_b, strict=True):
            sums += np.multiply.outer(column, row)
    sums[np.isnan(sums)] = np.nan
    return sums


def digest(array):
    return hashlib.sha256(array.tobytes()).hexdigest()


def generated(rows, cols, seed, stream):
    """The first word of Philox4x32-10 for each element, as a value in [-1, 1)."""
    index = np.arange(rows * cols, dtype=np.uint64).reshape(rows, cols)
    low = 0xFFFFFFFF
    x = [index & low, index >> 32, np.full_like(index, stream), np.zeros_like(index)]
    for step in range(10):
        key0, key1 = (seed + step * 0x9E3779B9) & low, ((seed >> 32) + step * 0xBB67AE85) & low
        p, q = x[0] * 0xD2511F53, x[2] * 0xCD9E8D57
        x = [(q >> 32) ^ x[1] ^ key0, q & low, (p >> 32) ^ x[3] ^ key1, p & low]
    return ((x[0] >> 8).astype(np.float64) - 2**23) / 2**23


def generated_product(case):
    m, n, k, seed, kind = case
    dtype = {"f32": np.float32, "f64": np.float64}[kind]
    return product(generated(m, k, seed, 0).astype(dtype), generated(k, n, seed, 1).astype(dtype))


def sample(shape, dtype="f4", order="C"):
    """Values of mixed signs and exponents, whose sums depend on the order."""
    random = np.random.default_rng(shape)
    values = random.standard_normal(shape) * 2.0 ** random.integers(-6, 6, shape)
    return np.asarray(values, dtype, order)
