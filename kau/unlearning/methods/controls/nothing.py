"""The no-op control, which has nothing to leak because it forgets nothing."""

from collections.abc import Iterator
from typing import ClassVar

from kau.unlearning.methods.base import Method, Run


class Nothing(Method):
    """Release the original unchanged."""

    name: ClassVar[str] = "nothing"

    def edit(self, run: Run) -> Iterator[int]:
        yield 0
