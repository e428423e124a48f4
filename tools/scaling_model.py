#!/usr/bin/env python3
"""Prints the table of projected parallel efficiency in docs/performance.md."""

FLOPS = 28e12  # of one GPU
IDLE_TERMS = 48  # a kernel's start and end, as in kernels/gemm/variants.c
HOST_BYTES_PER_SECOND = 50e9  # between a GPU and pinned memory
MESSAGE_SECONDS = 2e-6
GRIDS = [(2, 4), (8, 8), (16, 16), (32, 32)]


def efficiency(p: int, q: int, share_side: int, network_bits_per_second: float) -> float:
    """Models an f32 product on a p x q grid, with share_side squared outputs on each GPU."""
    n = share_side * (p * q) ** 0.5
    rows, cols = n / p, n / q
    panels = 8 * (p + q)  # so that the buffers take a sixth of a rank's shares
    depth = n / panels

    # A panel leaves its GPU, is scattered over a grid row or column, is gathered, and is uploaded.
    panel_bytes = 4 * depth * (rows + cols)
    messages = 2 * (p + q - 2)
    transfer = (
        2 * panel_bytes * (1 / HOST_BYTES_PER_SECOND + 8 / network_bits_per_second)
        + messages * MESSAGE_SECONDS
    )
    compute = 2 * rows * cols * (depth + IDLE_TERMS) / FLOPS
    ideal = 2 * rows * cols * n / FLOPS
    return float(ideal / (transfer + compute + (panels - 1) * max(transfer, compute)))


def main() -> None:
    print("| Share of C | Network, each GPU |", *(f"{p * q} GPUs |" for p, q in GRIDS))
    print("|---" * (2 + len(GRIDS)) + "|")
    for gigabits in (400, 100):
        for side in (8192, 16384, 32768):
            cells = (f"{efficiency(p, q, side, gigabits * 1e9):.0%} |" for p, q in GRIDS)
            print(f"| {side} x {side} | {gigabits} Gbit/s |", *cells)


if __name__ == "__main__":
    main()
