import pytest

from graphmetric.files.graphs import read_graph
from graphmetric.files.options import ReadOptions


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write text or bytes into the current folder, which is temporary, and return the name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write


@pytest.fixture
def read(save):
    """The graph in two texts. The default is four nodes a, b, c, d with the edges a-b and b-c."""

    def graph(nodes=None, edges=None, **options):
        nodes = "id,x,y\na,1.5,2\nb,-3,4.25\nc,0,1000\nd,7,8\n" if nodes is None else nodes
        edges = "source,target\na,b\nb,c\n" if edges is None else edges
        return read_graph(save("n.csv", nodes), save("e.csv", edges), ReadOptions(**options))

    return graph
