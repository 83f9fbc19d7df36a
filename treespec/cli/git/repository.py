"""What the git commands share: telling specs from other YAML, and quoting paths."""

import re

_SPEC_MARK = re.compile(rb"""^(?:\xef\xbb\xbf)?(?:\{\s*)?["']?treespec["']? *: +\d""", re.MULTILINE)


def looks_like_spec(content: bytes) -> bool:
    """Whether a YAML file is meant as a spec, even if a broken one."""
    return _SPEC_MARK.search(content) is not None


def c_quoted(path: bytes, also: bytes = b"") -> bytes:
    """A path as git writes it: quoted if it holds an unusual byte, or one of ``also``."""
    escaped = re.sub(rb'["\\]|[^ -~]', _escaped, path)
    is_bare = escaped == path and not set(also) & set(path)
    return path if is_bare else b'"' + escaped + b'"'


def _escaped(found: re.Match[bytes]) -> bytes:
    return b"\\" + found[0] if found[0] in b'"\\' else b"\\%03o" % found[0][0]
