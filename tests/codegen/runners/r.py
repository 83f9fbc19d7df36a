import os
import struct

import treespec
from tests.codegen.harness import execute, tool, write

# Rows go in and answers come out as bytes, since R would misread a few decimals.
_DRIVER = """
options(warn = 2)
invisible(compiler::enableJIT(0))  # Compiling takes longer than these few rows do.
given <- file("rows", "rb")
count <- function() readBin(given, "integer")
texts <- function(n) readBin(given, "character", n)
for (number in seq_len(count())) {
  source(sprintf("model%d.R", number))
  n <- count()
  data <- data.frame(row.names = seq_len(n))
  names <- texts(count())
  for (k in seq_along(names)) {
    kind <- texts(1)
    is_missing <- readBin(given, "logical", n, size = 1)
    x <- if (kind == "text") texts(n) else readBin(given, "double", n)
    if (kind == "boolean") x <- x == 1
    x[is_missing] <- NA
    if (kind == "number") x[is_missing & seq_len(n) %% 2 == 0] <- NaN
    data[[k]] <- if (kind != "number" && number %% 2 == 0) factor(x) else x
  }
  names(data) <- names
  found <- predict(model, data)
  stopifnot(length(found) == n, identical(predict(model, data[0, , drop = FALSE]), found[0]))
  shares <- if (!is.null(model$classes)) predict(model, data, type = "prob")
  if (!is.null(model$classes)) found <- match(found, model$classes)
  writeBin(as.double(c(found, if (!is.null(shares)) t(shares))), sprintf("answers%d", number))
  writeBin(as.character(model$classes), sprintf("classes%d", number))
}
close(given)
"""


def rscript(folder, script, locale="C.UTF-8"):
    command = [tool("Rscript"), "--vanilla", write(folder, "main.R", script)]
    return execute(command, folder, env=os.environ | {"LC_ALL": locale})


def run(cases, folder):
    for number, case in enumerate(cases, 1):
        write(folder, f"model{number}.R", treespec.export(case.model, "r"))
    (folder / "rows").write_bytes(struct.pack("i", len(cases)) + b"".join(map(_rows, cases)))
    rscript(folder, _DRIVER)
    return [_answers(case, folder, number) for number, case in enumerate(cases, 1)]


def _texts(texts):
    return b"".join(f"{text}\0".encode() for text in texts)


def _rows(case):
    features, n_rows = case.model.used_features, len(case.rows)
    parts = [struct.pack("ii", n_rows, len(features)), _texts(f.name for f in features)]
    for feature in features:
        cells = [row[feature.name] for row in case.rows]
        parts += [_texts([feature.kind]), bytes(cell is None for cell in cells)]
        if feature.kind == "text":
            parts.append(_texts(cells))
        else:
            parts.append(struct.pack(f"{n_rows}d", *(cell or 0 for cell in cells)))
    return b"".join(parts)


def _answers(case, folder, number):
    numbers = [*memoryview((folder / f"answers{number}").read_bytes()).cast("d")]
    numbers = [None if value != value else value for value in numbers]
    classes, n_rows = case.model.classes, len(case.rows)
    if not classes:
        return [(value, None) for value in numbers]
    written = (folder / f"classes{number}").read_bytes().decode().split("\0")[:-1]
    read = {str: str, bool: "TRUE".__eq__}.get(type(classes[0]), float)
    width = len(classes)
    shares = [numbers[n_rows + k * width :][:width] for k in range(n_rows)]
    return [
        (place and read(written[int(place) - 1]), own if set(own) != {None} else None)
        for place, own in zip(numbers, shares, strict=False)
    ]
