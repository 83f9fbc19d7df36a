import pytest

from treespec import TreespecError
from treespec.files import replacing, write_file


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "tree.yaml"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_rewrite_keeps_permissions_and_links(tmp_path):
    path, link = tmp_path / "tree.yaml", tmp_path / "link.yaml"
    path.write_text("old")
    path.chmod(0o600)
    link.symlink_to(path)
    write_file(link, "new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_an_absent_folder(tmp_path):
    with pytest.raises(TreespecError, match=r"cannot write .*folder exists"):
        write_file(tmp_path / "absent" / "tree.yaml", "text")
