import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pooch
import pytest

from graphmetric import InputError
from graphmetric.data import datasets

NAME, CONTENT = "toy/file.txt", b"1 2\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder behind a loopback server, which stands in for the only source."""
    folder = tmp_path / "served"
    folder.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    sums = tmp_path / "sums"
    sums.write_text(f"{hashlib.sha256(CONTENT).hexdigest()}  {NAME}\n")
    monkeypatch.setattr(datasets, "SUMS_FILE", sums)
    monkeypatch.setattr(datasets, "SOURCES", {"toy": f"http://127.0.0.1:{server.server_port}/"})
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("GRAPHMETRIC_DATA", raising=False)
    yield folder
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(served):
    (served / "file.txt").write_bytes(CONTENT)
    assert datasets.fetch(NAME).read_bytes() == CONTENT
    (served / "file.txt").unlink()
    assert datasets.fetch(NAME).read_bytes() == CONTENT


def test_a_wrong_download_is_not_kept(served, tmp_path):
    (served / "file.txt").write_bytes(b"other")
    with pytest.raises(InputError, match="wrong SHA-256"):
        datasets.fetch(NAME)
    assert not list((tmp_path / "cache").rglob("file.txt"))


def test_a_failed_download_says_what_to_put_where(served):
    with pytest.raises(
        InputError, match=r"/file.txt.*FOLDER/toy/file.txt, and set GRAPHMETRIC_DATA"
    ):
        datasets.fetch(NAME)


def test_a_local_copy_is_preferred_and_checked(served, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHMETRIC_DATA", str(tmp_path))
    copy = tmp_path / NAME
    copy.parent.mkdir()
    copy.write_bytes(CONTENT)
    assert datasets.fetch(NAME) == copy
    copy.write_bytes(b"other")
    with pytest.raises(InputError, match="damaged"):
        datasets.fetch(NAME)


def test_wine_links_the_wines_of_each_cultivar():
    graph = datasets.load_wine()
    assert graph.features.shape == (178, 13)
    assert graph.n_edges == sum(n * (n - 1) // 2 for n in (59, 71, 48))


@pytest.mark.outside_data
@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("cora", (2708, 1433, 5278)),
        ("graphTheory", (223, 6695, 780)),
        ("philConcepts", (303, 6695, 832)),
        ("searchEngines", (269, 6695, 302)),
        ("facebook-0", (347, 224, 2519)),
        ("facebook-107", (1045, 576, 26749)),
        ("lazega", (71, 8, 378)),
    ],
)
def test_public_graphs_have_their_known_sizes(name, size):
    graph = datasets.GRAPHS[name]()
    assert (graph.n_nodes, graph.n_features, graph.n_edges) == size


@pytest.mark.outside_data
def test_olivetti_faces_stand_upright():
    faces, person = datasets.load_olivetti()
    assert (faces.shape, faces.max(), person[[9, 10]].tolist()) == ((400, 64, 64), 1, [0, 1])
    mean = faces.mean(axis=0)
    assert abs(mean - mean[:, ::-1]).mean() < abs(mean - mean[::-1]).mean()
