"""A model's provenance and training-set hash. It names no triple, so it is stored with the model."""

import secrets
from typing import Any, Literal, Self

from pydantic import Field

from kau.graph.identity import hash_triples
from kau.graph.index import Triples
from kau.graph.vocabulary import Vocabulary
from kau.support.config import BaseConfig

_ID_BYTES = 8
"""Number of random bytes in the id of a request or an update."""


def create_id() -> str:
    """Return a random id for a request or an update. A hash would let anyone confirm a guess of the triples."""
    return secrets.token_hex(_ID_BYTES)


class History(BaseConfig):
    """A model's provenance. The defaults describe format 1, which stores only `triples` and `requests`."""

    origin: Literal["trained", "imported", "edited", "unknown"] = "unknown"
    """The last operation that set the weights. `forget` and `update` are approximate edits."""
    seed: int | None = None
    """The seed of that operation."""
    triples: int = Field(0, ge=0)
    """The size of the training set, or 0 if it is unknown."""
    training_hash: str | None = None
    """`hash_triples` of the training set, or None if it is unknown."""
    requests: tuple[str, ...] = ()
    """Ids of the deletion requests that were carried out. Those measured on this model come last, oldest first."""
    unfinished_request: str | None = None
    """Id of a request whose triples left the training set but were not forgotten deeply enough."""
    updates: tuple[str, ...] = ()
    """Ids of the updates that added triples."""
    unchecked: bool = False
    """Whether the model was trained after a deletion on triples that were not checked against the ledger."""

    @property
    def attempted_requests(self) -> set[str]:
        """The ids of the completed requests and of the unfinished one."""
        return {*self.requests, *filter(None, [self.unfinished_request])}

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy. Unlike `model_copy`, this rejects an unknown key."""
        return self.parse(self.model_dump() | changes)

    def with_training_set(self, triples: Triples, vocabulary: Vocabulary, **changes: Any) -> Self:
        """Return a copy for a model whose training set is the distinct `triples`."""
        return self.replace(triples=len(triples), training_hash=hash_triples(triples, vocabulary), **changes)
