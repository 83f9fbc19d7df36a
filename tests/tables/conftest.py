import pytest

from treespec.tables import decoding


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few hundred bytes come in several blocks."""
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 64)
