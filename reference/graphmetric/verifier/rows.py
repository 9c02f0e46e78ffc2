"""The rows of the loss. Each is a signed sum of the distances of one pair or two.

Every program has one list of pairs: pair p joins nodes i[p] < j[p], and a row adds its distance if
linked[p], and subtracts it otherwise. A triplet (i, j, l) is made of a linked pair (i, j), and an
unlinked pair (i, l). All triplets of a graph share far fewer pairs, and are never listed.
"""

from types import SimpleNamespace

import numpy as np

from graphmetric.verifier.exact import Array

Certificate = SimpleNamespace


def list_pairs(c: Certificate) -> None:
    """Set `i`, `j`, `linked` and `n_rows`. Any targets come first in the list."""
    m = len(c.nodes)
    if c.on_triplets:
        near, far = _all_triplets(c) if len(c.targets) else (c.triplets[:, :2], c.triplets[:, ::2])
        first, second = np.concatenate([near, far]).T
        c.i, c.j = np.minimum(first, second), np.maximum(first, second)
        c.linked = np.arange(len(c.i)) < len(near)
        c.n_rows = int(c.starts[-1]) if len(c.targets) else len(c.triplets)
        return
    if c.all_pairs:
        nodes = np.arange(m, dtype=np.int32)
        c.i, c.j = np.concatenate([nodes[:j] for j in range(m)]), nodes.repeat(nodes)
    else:
        c.i, c.j = c.pairs.T
    c.n_rows, c.linked = len(c.i), np.zeros(len(c.i), dtype=bool)
    c.linked[c.edges] = True


def _all_triplets(c: Certificate) -> tuple[Array, Array]:
    """The pairs (i, j) and (i, l). Target t has the rows from starts[t] up to starts[t + 1]."""
    anchors, targets = c.targets.T
    outsiders = c.classes[:, None] != c.classes
    outsiders[anchors, targets] = False
    counts = outsiders.sum(axis=1)
    c.starts = np.append(0, counts[anchors].cumsum())
    c.first_outsider = len(anchors) + (counts.cumsum() - counts)[anchors]
    return c.targets, np.argwhere(outsiders).astype(np.int32)


def pairs_of(c: Certificate, rows: Array) -> Array:
    """A column for each of these rows, with the places of its one or two pairs."""
    if len(c.targets):
        target = c.starts.searchsorted(rows, side="right") - 1
        return np.stack([target, c.first_outsider[target] + rows - c.starts[target]])
    return np.stack([rows, rows + c.n_rows]) if c.on_triplets else rows[None]


def distinct(pairs: Array) -> tuple[Array, Array]:
    """The pairs of some rows without repeats, and where each entry is among them."""
    if len(pairs) == 1:
        return pairs[0], np.arange(pairs.size)[None]
    kept, places = np.unique(pairs, return_inverse=True)
    return kept, places.reshape(pairs.shape)


def signs(c: Certificate, pairs: Array) -> Array:
    """+1 for a pair whose distance is added, and −1 for one whose distance is subtracted."""
    return 2 * c.linked[pairs].astype(np.int8) - 1
