"""Queries for the filtered ranking of triples."""

from typing import NamedTuple

import numpy as np

from kau.graph.index import TAIL, Ids, Triples, add_reciprocals


class Queries(NamedTuple):
    """Ranking queries. Query `i` ignores the entities `answers[start[i]:stop[i]]`, which are sorted."""

    anchor: Ids
    relation: Ids
    side: Ids
    target: Ids
    start: Ids
    stop: Ids
    answers: Ids


class RankingFilter:
    """An index of the true triples, which filtered ranking excludes from a query's candidates."""

    def __init__(self, triples: Triples, entity_count: int, relation_count: int) -> None:
        self._entity_count = entity_count
        self._relation_count = relation_count
        h, r, t = add_reciprocals(triples, relation_count).T
        self._keys, self._answers = np.divmod(np.sort((r * entity_count + h) * entity_count + t), entity_count)

    def create_queries(self, triples: Triples, reciprocal: bool) -> Queries:
        """Return the tail query of every triple, followed by the head query of every triple.

        With `reciprocal`, a head query is expressed as a tail query of the reciprocal relation.
        """
        anchor, relation, target = np.array(add_reciprocals(triples, self._relation_count).T, order="C")
        keys = relation * self._entity_count + anchor
        start, stop = np.searchsorted(self._keys, keys), np.searchsorted(self._keys, keys, side="right")
        side = np.full_like(relation, TAIL)
        if not reciprocal:
            side, relation = np.divmod(relation, self._relation_count)
        return Queries(anchor, relation, side, target, start, stop, self._answers)
