"""What the edges said about each training node, and how such a node is recognised again.

A node is recognised by a hash of its encoded features, so neither its place in a table nor its id
need stay the same. Ids only tell apart nodes whose features are equal. Where they cannot, a node
gets the mean of all the training nodes with those features.
"""

from dataclasses import dataclass
from hashlib import blake2b
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from graphmetric.arrays import Floats, Ints
from graphmetric.estimator.encoding import EncodedNodes
from graphmetric.text import as_label


def fingerprints(rows: EncodedNodes, ids: pd.Index) -> Ints:
    """For each node, a hash of its features, and one of its features and its id.

    Single precision hides the last digits, which differ between machines and file formats.
    """
    with np.errstate(over="ignore"):
        dense = rows.raw.astype("<f4") + np.float32(0)  # adding 0 turns −0 into 0
    places, values = rows.sparse.indices.astype("<i8"), rows.sparse.data.astype("<f4")
    digests = []
    for row, (start, stop), name in zip(dense, pairwise(rows.sparse.indptr), ids, strict=True):
        state = blake2b(row.tobytes(), digest_size=8)
        state.update(places[start:stop].tobytes() + values[start:stop].tobytes())
        digests.append(state.digest())
        state.update(b"#" + as_label(name).encode(errors="backslashreplace"))
        digests.append(state.digest())
    return np.frombuffer(b"".join(digests), dtype="<i8").reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class Memory:
    """Some numbers for each training node.

    Attributes:
        keys: The nodes' fingerprints.
        values: A row for each node.
    """

    keys: Ints
    values: Floats

    def recall(self, keys: Ints, unknown: Floats) -> Floats:
        """The values of the nodes with these fingerprints; for the others, those of `unknown`."""
        values = unknown.copy()
        for own, wanted in zip(self.keys.T, keys.T, strict=True):
            groups, distinct = pd.factorize(own)
            places = pd.Index(distinct).get_indexer(wanted)
            shares = 1 / np.bincount(groups)[groups]
            means = sparse.csr_array(
                (shares, (groups, np.arange(len(own)))), (len(distinct), len(own))
            )
            values[places >= 0] = means[places[places >= 0]] @ self.values
        return values
