"""Seeded random number generators."""

import zlib

import numpy as np


def create_rng(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    """Return an independent generator for each `purpose` and `index`, so that sampling from one affects no other.

    `purpose` is hashed into the seed, so changing that string changes the results.
    """
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), index])
