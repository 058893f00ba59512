import pytest

from sentcnn.data import ReadOptions, read_examples


@pytest.fixture
def save(tmp_path, monkeypatch):
    """save("a.csv", text or bytes) writes a file in the current folder and returns its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def read(save):
    """read(content, name, **options) gives the examples in a file with that content."""
    return lambda content, name="a.csv", **options: read_examples(
        save(name, content), ReadOptions(**options)
    )


@pytest.fixture
def pairs(read):
    """As `read`, but gives a list of (text, label)."""

    def read_pairs(*arguments, **options):
        examples = read(*arguments, **options)
        return list(zip(examples.texts, examples.labels, strict=True))

    return read_pairs
