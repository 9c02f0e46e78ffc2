"""Public data sets, as `gm.datasets`. All but wine are downloaded once, and then cached."""

from graphmetric.data.datasets import (
    load_cora,
    load_facebook,
    load_lazega,
    load_olivetti,
    load_wikipedia,
    load_wine,
)

__all__ = [
    "load_cora",
    "load_facebook",
    "load_lazega",
    "load_olivetti",
    "load_wikipedia",
    "load_wine",
]
