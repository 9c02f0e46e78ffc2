"""The log-odds of links: of listed pairs, and of all pairs in a form that needs no n × n array."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from graphmetric.arrays import Floats, Ints
from graphmetric.budget import progress_line
from graphmetric.estimator.paths import NEW_NODE_PATHS, PATH_TERMS
from graphmetric.estimator.terms import (
    BOTH_KNOWN,
    DISTANCE_TERMS,
    NODE_TERMS,
    ONE_NEW,
    TERMS,
    NodeProfiles,
)
from graphmetric.numerics.distances import squared_lengths


@dataclass(frozen=True, eq=False)
class Proximity:
    """The terms that count no paths, for one kind of pair:

    score(i, j) = θ_i + θ_j − ‖x_i − y_j‖² + ⟨w_i, w_j⟩

    Attributes:
        sources: x.
        targets: y. It is x, but for the sign of one coordinate if hubs tend to avoid each other.
        thresholds: θ.
        words: w, sparse. All its rows are of one length, or 0.
    """

    sources: Floats
    targets: Floats
    thresholds: Floats
    words: Any

    def factors(self, offset: float = 0.0) -> tuple[Floats, Floats]:
        """A and B, for which the scores plus this offset are A Bᵀ + W Wᵀ."""
        own = self.thresholds + offset / 2 - squared_lengths(self.sources)
        ones = np.ones(len(own))
        left, right = [2 * self.sources, own, ones], [self.targets, ones, own]
        return np.column_stack(left), np.column_stack(right)


@dataclass(frozen=True, eq=False)
class ScoreWeights:
    """For each kind of pair, a weight for each of `TERMS` and a constant."""

    weights: Floats
    offsets: Floats

    def of_kind(self, kind: int) -> dict[str, float]:
        return dict(zip(TERMS, self.weights[kind].tolist(), strict=True))

    @property
    def counts_paths(self) -> bool:
        """Whether known edges can change a score: not in an untuned or a version 1 model."""
        return self.of_kind(BOTH_KNOWN)["known edge"] > 0

    def log_odds(self, profiles: NodeProfiles, pairs: Ints) -> Floats:
        kinds = profiles.kinds(pairs)
        odds = self.offsets[kinds]
        with progress_line("Scoring") as report:
            for kind in np.unique(kinds):
                chosen = np.flatnonzero(kinds == kind)
                some = pairs[chosen]
                for name, weight in self.of_kind(kind).items():
                    if weight:
                        report(name)
                        odds[chosen] += weight * profiles.term(name, some)
        return odds

    def proximity(self, profiles: NodeProfiles, kind: int) -> Proximity:
        weight = self.of_kind(kind)
        thresholds = self.offsets[kind] / 2 + sum(
            weight[name] * profiles.traits[name] for name in NODE_TERMS
        )
        points = [np.sqrt(weight[d]) * profiles.points[d] for d in DISTANCE_TERMS if weight[d]]
        # With h = g √(|e| / 2) and s the sign of e: e g_i g_j = h_i² + h_j² − (h_i − s h_j)².
        product = weight["degree product"]
        hubs = np.sqrt(abs(product) / 2) * profiles.traits["degree"]
        words = profiles.words if weight["cosine"] else profiles.words[:, :0]
        return Proximity(
            sources=np.column_stack([*points, hubs]),
            targets=np.column_stack([*points, np.sign(product) * hubs]),
            thresholds=thresholds + hubs**2,
            words=np.sqrt(weight["cosine"]) * words,
        )

    def path_weights(self, profiles: NodeProfiles) -> dict[str, float]:
        """The path terms that count in this table. Each is 0 for all but one kind of pair."""
        known, weights = profiles.paths.known, {}
        occurs = {ONE_NEW: known.any() and not known.all(), BOTH_KNOWN: known.any()}
        for name in PATH_TERMS:
            kind = ONE_NEW if name in NEW_NODE_PATHS else BOTH_KNOWN
            if occurs[kind] and (weight := self.of_kind(kind)[name]):
                weights[name] = weight
        return weights

    def path_scores(self, profiles: NodeProfiles, rows: Ints, start: Any = None) -> Any:
        """What the paths add to the scores from these nodes to all, on top of a sparse `start`.

        The answer is quick to cut into columns: a CSC matrix, or an array if it is full.
        """
        total = sparse.csr_array((len(rows), len(profiles.paths.known))) if start is None else start
        for name, weight in self.path_weights(profiles).items():
            total = total + weight * profiles.paths.count(name).of_rows(rows)
        return total.tocsc() if sparse.issparse(total) else np.asfortranarray(total)


def some_columns(path_scores: Any, columns: Ints) -> Floats:
    """Columns of what `ScoreWeights.path_scores` returns, as an array."""
    part = path_scores[:, columns]
    return part.toarray() if sparse.issparse(part) else part
