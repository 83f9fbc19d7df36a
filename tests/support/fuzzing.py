"""Seeded damage to valid text, for the parsers that treespec has of its own."""

import random
import re

import treespec

# What people, editors and other programs leave in files, and what parsers tend to trip over.
_FRAGMENTS = [
    *"'\"\\#:,;-+.()[]{}<>=!*&|%@`?~_ \t\n\r\0",
    *["\ufeff", "\u00a0", "\u2028", "\u2212", "≤", "“", "”", "²", "٣", "İ", "是", "🌳"],
    *["0", "-0", "1e999", "-1e999", "1e-999", "nan", "inf", ".inf", "0x1f", "1_0", "9" * 5000],
    *["null", "true", "missing", "else", " or ", " and ", " not ", " is ", " in ", "<=", ".."],
    *["[]", "{}", "''", "(" * 2000, "[" * 2000, "2001-02-30", "!!binary ", "&a ", "*a", "<<: "],
]


def damaged(text, rng):
    """The text after one to three edits of its words or lines."""
    for _ in range(rng.randint(1, 3)):
        pieces = re.findall(rng.choice([r"[\w.]+|\s+|.", r"[\w.]+|\s+|.", r".*\n?"]), text) or [""]
        here, there = rng.randrange(len(pieces)), rng.randrange(len(pieces))
        match rng.choice(["delete", "replace", "insert", "copy", "swap", "truncate"]):
            case "delete":
                del pieces[here]
            case "replace":
                pieces[here] = rng.choice(_FRAGMENTS)
            case "insert":
                pieces.insert(here, rng.choice(_FRAGMENTS))
            case "copy":
                pieces[here] = pieces[there]
            case "swap":
                pieces[here], pieces[there] = pieces[there], pieces[here]
            case "truncate":
                del pieces[here:]
        text = "".join(pieces)
    return text


def fuzz(read, samples, seeds):
    """Call ``read`` on a damaged sample for each seed. It may raise only ``TreespecError``.

    Returns what it gave for the texts that it accepted.
    """
    accepted = []
    for seed in seeds:
        rng = random.Random(seed)
        text = damaged(rng.choice(samples), rng)
        try:
            accepted.append(read(text))
        except treespec.TreespecError:
            pass
        except Exception as error:
            error.add_note(f"seed {seed} gave {text[:2000]!r}")
            raise
    assert 0 < len(accepted) < len(seeds), "the damage must leave some texts valid, and some not"
    return accepted
