"""Importing each kind of model file. The command's time includes writing the spec."""

import json
from functools import cache, partial
from pathlib import Path

import catboost
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xgboost

import treespec
from benchmarks.jobs import Job, inputs

CATEGORIES = ["grade", "region", "housing", "channel"]
SPARK_SPLITS, SPARK_COLUMNS = 31, 20  # Spark's trees have 5 levels by default.


def importing(path):
    return f"import {path} -o model.yaml", partial(treespec.import_model, path)


@cache
def xgboost_model(n_trees):
    table = inputs.accounts(5000).astype(dict.fromkeys(CATEGORIES, "category"))
    model = xgboost.XGBClassifier(n_estimators=n_trees, learning_rate=0.03, enable_categorical=True)
    return model.fit(table.drop(columns="bad"), table["bad"] == "yes")


def xgboost_file(suffix, n_trees):
    xgboost_model(n_trees).save_model(f"model.{suffix}")
    return importing(f"model.{suffix}")


def lightgbm_file(n_trees):
    """The file does not say which columns were categories, so some rows go with it."""
    inputs.booster(n_trees).booster_.save_model("model.txt")
    rows = inputs.accounts(100)
    rows.to_csv("rows.csv", index=False)
    words, function = importing("model.txt")
    return f"{words} --data rows.csv", partial(function, data=rows)


def catboost_file(n_trees):
    table = inputs.accounts(5000)
    model = catboost.CatBoostClassifier(n_trees, allow_writing_files=False, verbose=False)
    model.fit(table.drop(columns=["bad", *CATEGORIES]), table["bad"])
    model.save_model("model.json", format="json")
    return importing("model.json")


def pmml_file(n_trees):
    Path("model.pmml").write_text(treespec.export(inputs.ensemble(n_trees), "pmml"), "utf-8")
    return importing("model.pmml")


def spark_folder(n_trees):
    """A regression forest of random trees, laid out as Spark saves one."""
    rng, nodes = np.random.default_rng(0), []
    for tree_id in range(n_trees):
        for node_id in range(2 * SPARK_SPLITS + 1):
            left = 2 * node_id + 1 if node_id < SPARK_SPLITS else -1
            split = {
                "featureIndex": int(rng.integers(SPARK_COLUMNS)),
                "leftCategoriesOrThreshold": [round(rng.normal(), 1)],
                "numCategories": -1,
            }
            node = {"id": node_id, "leftChild": left, "rightChild": left + 1, "split": split}
            node |= {"prediction": rng.normal(), "impurityStats": [9.0, 0.0, 0.0], "rawCount": 9}
            nodes.append({"treeID": tree_id, "nodeData": node})
    trees = [{"treeID": tree_id, "metadata": "{}", "weights": 1.0} for tree_id in range(n_trees)]
    for name in ("data", "treesMetadata", "metadata"):
        Path("model", name).mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist(nodes), "model/data/part-00000.parquet")
    pq.write_table(pa.Table.from_pylist(trees), "model/treesMetadata/part-00000.parquet")
    metadata = {
        "class": "org.apache.spark.ml.regression.RandomForestRegressionModel",
        "defaultParamMap": {"featuresCol": "features", "labelCol": "label"},
        "paramMap": {},
        "numFeatures": SPARK_COLUMNS,
        "numTrees": n_trees,
    }
    Path("model/metadata/part-00000").write_text(json.dumps(metadata))
    return importing("model")


def nested_dict_file(n_leaves):
    """A textbook's tree, with a branch for each of a category's four values."""

    def subtree(size, depth):
        if size == 1:
            return f"class {depth % 2}"
        sizes = [(size + position) // 4 for position in range(4)]
        branches = {f"value {at}": subtree(own, depth + 1) for at, own in enumerate(sizes) if own}
        return {f"feature {depth}": branches}

    Path("tree.json").write_text(json.dumps(subtree(n_leaves, 0)))
    return importing("tree.json")


def rules_file(n_leaves):
    treespec.rules(inputs.tree(n_leaves)).save("rules.json")
    return importing("rules.json")


JOBS = [
    Job("`import` XGBoost JSON", "trees", 10, 100, partial(xgboost_file, "json")),
    Job("`import` XGBoost UBJSON", "trees", 10, 100, partial(xgboost_file, "ubj")),
    Job("`import` LightGBM text", "trees", 10, 100, lightgbm_file),
    Job("`import` CatBoost JSON", "trees", 10, 100, catboost_file),
    Job("`import` PMML", "trees", 10, 100, pmml_file),
    Job("`import` a Spark folder", "trees", 10, 100, spark_folder),
    Job("`import` a nested dict", "leaves", 16, 1000, nested_dict_file),
    Job("`import` JSON rules", "leaves", 16, 300, rules_file),
]
