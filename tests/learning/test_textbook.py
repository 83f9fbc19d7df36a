"""Trees and gains as the textbooks, and Weka's J48, give them.

test_textbook_algorithms.py tests the same rules on generated tables.
"""

import pytest

import treespec
from tests.support.paths import LOANS, public


def paths(model):
    """Each leaf as its conditions and its class, leaving aside where missing values would go."""
    tree, conditions = model.tree, {0: ()}
    for index, split in tree.splits():
        for condition, child in zip(split.conditions, split.children, strict=True):
            conditions[child] = (*conditions[index], str(condition.with_missing(False)))
    return {" & ".join(conditions[index]): leaf.predict for index, leaf in tree.leaves()}


def root_gains(model, table):
    gains = treespec.explain_fit(model, table)
    root = gains[gains["node"] == 0]
    return dict(zip(root["feature"], root["gain"].round(3), strict=True))


WEATHER = {
    "outlook is sunny & humidity is high": "no",
    "outlook is sunny & humidity is normal": "yes",
    "outlook is overcast": "yes",
    "outlook is rainy & windy is true": "no",
    "outlook is rainy & windy is false": "yes",
}


def test_loans(kernel_mode):
    model = treespec.fit(LOANS, target="类别", algorithm="id3")
    assert paths(model) == {
        "有自己的房子 is 是": "是",
        "有自己的房子 is 否 & 有工作 is 是": "是",
        "有自己的房子 is 否 & 有工作 is 否": "否",
    }
    gains = {"年龄": 0.083, "有工作": 0.324, "有自己的房子": 0.420, "信贷情况": 0.363}
    assert root_gains(model, LOANS) == gains
    assert treespec.explain_fit(model, LOANS)["entropy"][0] == pytest.approx(0.971, abs=5e-4)


def test_gain_ratios_of_the_loans():
    gains = treespec.explain_fit(treespec.fit(LOANS, target="类别", algorithm="c4.5"), LOANS)
    assert gains[gains["node"] == 0]["gain_ratio"].round(3).tolist() == [0.052, 0.352, 0.433, 0.232]


def test_min_gain_stops_growth():
    def leaves(min_gain):
        return treespec.fit(LOANS, target="类别", algorithm="id3", min_gain=min_gain).tree.n_leaves

    assert (leaves(0.41), leaves(0.43)) == (3, 1)


@pytest.mark.parametrize("algorithm", ["id3", "c4.5"])
def test_weather(algorithm):
    table = public("uci/weather.nominal.csv")
    model = treespec.fit(table, target="play", algorithm=algorithm)
    assert paths(model) == WEATHER
    gains = {"outlook": 0.247, "temperature": 0.029, "humidity": 0.152, "windy": 0.048}
    assert root_gains(model, table) == gains


def test_watermelon(kernel_mode):
    table = public("tables/watermelon2.0.csv")
    model = treespec.fit(table, target="好瓜", algorithm="id3")
    curled = "纹理 is 清晰 & 根蒂 is 稍蜷 & 色泽 is"
    assert paths(model) == {
        "纹理 is 模糊": "否",
        "纹理 is 稍糊 & 触感 is 硬滑": "否",
        "纹理 is 稍糊 & 触感 is 软粘": "是",
        "纹理 is 清晰 & 根蒂 is 蜷缩": "是",
        "纹理 is 清晰 & 根蒂 is 硬挺": "否",
        f"{curled} 青绿": "是",
        f"{curled} 浅白": "是",
        f"{curled} 乌黑 & 触感 is 硬滑": "是",
        f"{curled} 乌黑 & 触感 is 软粘": "否",
    }
    gains = {
        "纹理": 0.381,
        "脐部": 0.289,
        "根蒂": 0.143,
        "敲声": 0.141,
        "色泽": 0.108,
        "触感": 0.006,
    }
    assert root_gains(model, table) == gains


def test_c45_on_numeric_weather():
    """J48 writes 75, a value from elsewhere in the table; both cut between 70 and 85."""
    model = treespec.fit(public("uci/weather.numeric.csv"), target="play", algorithm="c4.5")
    assert paths(model) == {
        path.replace("is high", "> 80").replace("is normal", "<= 80"): label
        for path, label in WEATHER.items()
    }


def test_c45_on_contact_lenses():
    model = treespec.fit(
        public("uci/contact-lenses.csv"), target="contact-lenses", algorithm="c4.5"
    )
    astigmatic = "tear-prod-rate is normal & astigmatism is yes & spectacle-prescrip is"
    assert paths(model) == {
        "tear-prod-rate is reduced": "none",
        "tear-prod-rate is normal & astigmatism is no": "soft",
        f"{astigmatic} myope": "hard",
        f"{astigmatic} hypermetrope": "none",
    }


@pytest.mark.parametrize(("name", "leaves"), [("iris", 5), ("diabetes", 20)])
def test_c45_has_as_many_leaves_as_j48(name, leaves):
    model = treespec.fit(public(f"uci/{name}.csv"), target="class", algorithm="c4.5")
    assert model.tree.n_leaves == leaves
