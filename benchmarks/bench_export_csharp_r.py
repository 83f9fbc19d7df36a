"""How fast the exported C# and R run, against m2cgen's. Needs Mono and R."""

import subprocess
import tempfile
from pathlib import Path

import m2cgen
import numpy as np

import treespec
from benchmarks.bench_export import N_FEATURES, expected, sources
from benchmarks.timing import duration, print_table, ratio

# Each driver takes turns with the two, and prints their best times and the sums of their outputs.
_CSHARP = """
using System;
using System.Diagnostics;
using System.IO;
using System.Linq;

static class Program {
    static void Main() {
        byte[] bytes = File.ReadAllBytes("rows");
        var arrays = Enumerable.Range(0, bytes.Length / 8 / %(width)d).Select(i => Enumerable
            .Range(0, %(width)d).Select(k => BitConverter.ToDouble(bytes, 8 * (i * %(width)d + k)))
            .ToArray()).ToArray();
        var rows = arrays.Select(x => new Ours.Row { %(fields)s }).ToArray();
        Func<double>[] jobs = {
            () => { double sum = 0; foreach (var x in arrays) sum += %(theirs)s; return sum; },
            () => { double sum = 0; foreach (var x in rows) sum += %(ours)s; return sum; },
        };
        double[] best = { 1e9, 1e9 }, sums = { 0, 0 };
        for (int round = 0; round < 30; round++) {
            var watch = Stopwatch.StartNew();
            sums[round %% 2] = jobs[round %% 2]();
            best[round %% 2] = Math.Min(best[round %% 2], watch.Elapsed.TotalSeconds);
        }
        Console.Write(string.Join(" ", best.Concat(sums)));
    }
}"""
_R = """
source("theirs.R")
source("ours.R")
rows <- matrix(readBin("rows", "double", %(count)d * %(width)d), ncol = %(width)d, byrow = TRUE)
frame <- setNames(as.data.frame(rows), paste0("x", seq_len(%(width)d) - 1))
jobs <- list(function() apply(rows, 1, score), function() t(predict(model, frame, "%(type)s")))
best <- c(Inf, Inf)
sums <- c(0, 0)
for (round in 1:5) for (k in 1:2) {
  start <- Sys.time()
  found <- jobs[[k]]()
  best[k] <- min(best[k], as.numeric(Sys.time() - start, units = "secs"))
  sums[k] <- sum(tail(matrix(found, ncol = %(count)d), 1))
}
cat(format(c(best, sums), digits = 15))
"""


def _compared(command, folder, source, rows):
    rows.tofile(folder / "rows")
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    theirs, ours, *sums = map(float, done.stdout.split())
    np.testing.assert_allclose(sums, expected(source, rows)[:, -1].sum())
    return duration(theirs / len(rows)), duration(ours / len(rows)), ratio(theirs, ours)


def csharp_times(source, rows, folder):
    model = treespec.import_model(source)
    calls = {"theirs": "ML.Model.Score(x)", "ours": "Ours.Predict(x).Value"}
    if model.classes:
        calls = {"theirs": "ML.Model.Score(x)[1]", "ours": "Ours.PredictProba(x)[1]"}
    fields = ", ".join(f"{f.name.upper()} = x[{f.name[1:]}]" for f in model.used_features)
    files = {
        "Theirs.cs": m2cgen.export_to_c_sharp(source),
        "Ours.cs": treespec.export(model, "csharp", name="Ours"),
        "Program.cs": _CSHARP % {"width": N_FEATURES, "fields": fields, **calls},
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    subprocess.run(["mcs", "-optimize", "-out:main.exe", *files], cwd=folder, check=True)
    return _compared(["mono", "main.exe"], folder, source, rows)


def r_times(source, rows, folder):
    model = treespec.import_model(source)
    (folder / "theirs.R").write_text(m2cgen.export_to_r(source))
    (folder / "ours.R").write_text(treespec.export(model, "r"))
    kind = "prob" if model.classes else "response"
    (folder / "main.R").write_text(_R % {"count": len(rows), "width": N_FEATURES, "type": kind})
    return _compared(["Rscript", "--vanilla", "main.R"], folder, source, rows)


def main():
    models = sources()
    # R takes minutes to compile m2cgen's code for the deep forest.
    shallow = {name: model for name, model in models.items() if name != "forest of 100 trees"}
    tree, rows = models["single tree"]
    shallow["single tree, one row"] = tree, rows[:1]
    with tempfile.TemporaryDirectory() as scratch:
        for title, measure, chosen in (("C#", csharp_times, models), ("R", r_times, shallow)):
            times = ((name, *measure(*model, Path(scratch))) for name, model in chosen.items())
            header = ["model", "m2cgen", "treespec", "ratio"]
            print_table(f"Exported {title}, per row", header, times)
