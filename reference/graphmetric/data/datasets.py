"""Public data sets.

Wine ships with scikit-learn. The others are taken from the folder that `GRAPHMETRIC_DATA` names, or
else downloaded once into the user's cache. Either way each file must match its SHA-256 sum, and
none is a pickle. The data belong to the people credited below: cite them when you use it.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.data.graph import Graph
from graphmetric.errors import InputError

# For each folder, the address that its files' names are appended to.
SOURCES = {
    folder: f"https://github.com/{repository}/raw/{commit}/{path}"
    for folder, repository, commit, path in [
        ("cora", "shchur/gnn-benchmark", "1e72912a0810cdf27ae54fd589a3b43358a2b161", "data/npz/"),
        (
            "facebook_ego",
            "lucashu1/link-prediction",
            "257604029069ba7baf6692e3839aa863bef22b06",
            "facebook/",
        ),
        (
            "lazega",
            "mapequation/infomap-notebooks",
            "78aa75cb8e739a8f44660af15a1304ddf9a4ec41",
            "data/",
        ),
        ("olivetti", "sjgershm/DBM", "a30d9abb523aab874a299b8b1aa21e7df2023f60", ""),
        (
            "wikipedia",
            "berty38/structure-preserving-metric-learning",
            "4a65b981f3ca365a2ad6745ade599c16bd0bd05a",
            "data/",
        ),
    ]
}
SUMS_FILE = Path(__file__).with_name("datasets.sha256")
WIKIPEDIA = ("graphTheory", "philConcepts", "searchEngines")
FACEBOOK_EGOS = (0, 107)
LAZEGA_COLUMNS = ("seniority", "status", "gender", "office", "years", "age", "practice", "school")


def load_wine() -> Graph:
    """178 wines with 13 measurements in raw units. Wines of one cultivar are linked.

    Forina et al., from the UCI repository, as scikit-learn ships it.
    """
    from sklearn.datasets import load_wine as bundled

    wine = bundled()
    return Graph.from_labels(wine.data, wine.target, feature_names=wine.feature_names)


def load_olivetti() -> tuple[Floats, Ints]:
    """400 faces as (400, 64, 64) grey levels in [0, 1], and which of 40 people each shows.

    AT&T Laboratories Cambridge.
    """
    from scipy.io import loadmat

    faces = loadmat(fetch("olivetti/olivettifaces.mat"), spmatrix=False)["faces"]
    return faces.T.reshape(400, 64, 64).transpose(0, 2, 1) / 242, np.arange(400) // 10


def load_cora() -> Graph:
    """2,708 papers with 1,433 binary words. A citation in either direction is an edge.

    McCallum et al. 2000 and Sen et al. 2008, in the form of Shchur et al. 2018.
    """
    from scipy.sparse import csr_array

    with np.load(fetch("cora/cora.npz"), allow_pickle=False) as saved:
        words, citations = (
            csr_array(
                tuple(saved[f"{name}_{part}"] for part in ("data", "indices", "indptr")),
                shape=tuple(saved[f"{name}_shape"]),
            )
            for name in ("attr", "adj")
        )
        return Graph(words, citations, ids=saved["node_names"].tolist())


def load_wikipedia(category: str) -> Graph:
    """The articles of one category with 6,695 word counts. A link either way is an edge.

    Shaw, Huang and Jebara, NIPS 2011; free for academic use.

    Args:
        category: "graphTheory", "philConcepts" or "searchEngines".
    """
    from scipy.io import loadmat

    if category not in WIKIPEDIA:
        raise InputError(f"the Wikipedia categories are {', '.join(WIKIPEDIA)}; got {category!r}")
    saved = loadmat(fetch(f"wikipedia/{category}.mat"), spmatrix=False)
    return Graph(saved["X"], saved["A"], ids=[name.item() for name in saved["names"].ravel()])


def load_facebook(ego: int) -> Graph:
    """The friends of user 0 or 107, with binary profile features and their friendships.

    McAuley and Leskovec, NIPS 2012 (SNAP).
    """
    if ego not in FACEBOOK_EGOS:
        raise InputError(f"the Facebook egos are 0 and 107; got {ego!r}")
    table = np.loadtxt(fetch(f"facebook_ego/{ego}.feat"), dtype=np.int64)
    friends = np.loadtxt(fetch(f"facebook_ego/{ego}.edges"), dtype=np.int64)
    lines = fetch(f"facebook_ego/{ego}.featnames").read_text(encoding="utf-8").splitlines()
    order = np.argsort(table[:, 0])
    return Graph(
        table[:, 1:],
        order[np.searchsorted(table[:, 0], friends, sorter=order)],
        ids=table[:, 0].tolist(),
        feature_names=[line.split(" ", 1)[1] for line in lines],
    )


def load_lazega() -> Graph:
    """71 lawyers, linked if they worked together. Office and school are codes, not quantities.

    Lazega, The Collegial Phenomenon, 2001.
    """
    attributes, work = (np.loadtxt(fetch(f"lazega/EL{name}.dat")) for name in ("attr", "work"))
    return Graph.from_adjacency(attributes, work, feature_names=LAZEGA_COLUMNS)


GRAPHS: dict[str, Callable[[], Graph]] = {
    "cora": load_cora,
    **{category: partial(load_wikipedia, category) for category in WIKIPEDIA},
    **{f"facebook-{ego}": partial(load_facebook, ego) for ego in FACEBOOK_EGOS},
    "lazega": load_lazega,
}
"""The loaders of the seven public graphs, by name."""


def fetch(name: str) -> Path:
    """The path of a checked copy of a file, such as "cora/cora.npz"."""
    import pooch

    digest = dict(line.split()[::-1] for line in SUMS_FILE.read_text("ascii").splitlines())[name]
    root = os.environ.get("GRAPHMETRIC_DATA")
    if root and (copy := Path(root, name)).is_file():
        if pooch.file_hash(str(copy)) != digest:
            raise InputError(f"{copy} is damaged or another file: its SHA-256 should be {digest}")
        return copy
    folder, file = name.split("/")
    address = SOURCES[folder] + file
    try:
        return Path(pooch.retrieve(address, digest, file, pooch.os_cache("graphmetric") / folder))
    except (OSError, ValueError) as error:
        cause = type(error).__name__ if isinstance(error, OSError) else "wrong SHA-256"
        place = Path(root, name) if root else f"FOLDER/{name}, and set GRAPHMETRIC_DATA=FOLDER"
        raise InputError(f"could not download {address} ({cause}): save it as {place}") from error
