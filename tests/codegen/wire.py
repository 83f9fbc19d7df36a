"""How rows reach a compiled program and its answers come back, with no bit or byte lost.

Words are parted by white space. A number is its 64 bits as a signed integer, text is x and then
its UTF-8 in hexadecimal, a boolean is 0 or 1, and - is missing. An answer is one line: the
prediction and then the probabilities, or - for no prediction.
"""

import struct


def encode(cases):
    """For each case, the number of rows and then the rows' values for the features it tests."""
    words = []
    for case in cases:
        words.append(str(len(case.rows)))
        features = case.model.used_features
        words += (_word(row[f.name], f.kind) for row in case.rows for f in features)
    return "\n".join(words) + "\n"


def decode(cases, output):
    lines = iter(output.splitlines())
    return [[_answer(next(lines).split()) for _ in case.rows] for case in cases]


def _word(value, kind):
    if value is None:
        return "-"
    if kind == "text":
        return "x" + value.encode().hex()
    return str(int(value) if kind == "boolean" else struct.unpack("q", struct.pack("d", value))[0])


def _answer(words):
    prediction, *shares = map(_value, words)
    return prediction, shares or None


def _value(word):
    if word == "-":
        return None
    if word.startswith("x"):
        return bytes.fromhex(word[1:]).decode()
    return struct.unpack("d", struct.pack("q", int(word)))[0]
