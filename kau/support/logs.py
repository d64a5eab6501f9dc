"""Routing of the `kau` logger's messages, in a command or in a job of the workflow."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO


@contextmanager
def redirect_logs(stream: TextIO, level: int) -> Iterator[None]:
    """Write the package's messages of at least `level` to `stream` during the block."""
    logger = logging.getLogger("kau")
    handler = logging.StreamHandler(stream)
    previous_level = logger.level
    logger.setLevel(level)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
