"""Every published claim, worked out again with plain pandas from what its page in the report says."""

import html
import re
from functools import cache

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from octlib.declaration import paper
from octlib.report.site import build
from octlib.workflow.runner import FIGURES
from octlib.workflow.stored_runs import stored_runs


def shared_mean_difference(column, first, second):
    first, second = (rows.dropna(subset=column).set_index(["case", "label"]) for rows in (first, second))
    return (
        first[first.index.isin(second.index)][column].mean()
        - second[second.index.isin(first.index)][column].mean()
    )


def balanced_accuracy(rows):
    right = rows.right if "right" in rows else rows.filter(regex="^p_").idxmax(axis=1) == "p_" + rows.label
    return right.groupby(rows.label).mean().mean()


def auc(rows):
    return pd.Series([roc_auc_score(r.truth, r.score) for _, r in rows.groupby("seed", dropna=False)]).mean()


def difference_in(score):
    return lambda first, second: score(first) - score(second)


def seed_sd(rows):
    return rows.groupby("seed").dice.mean().std()


BY_WORDS = {
    r"The mean (\w+) of the first rows minus .* where both have one": shared_mean_difference,
    "The mean dice .* each over all its rows": difference_in(lambda rows: rows.dice.mean()),
    "The mean of area minus manual_area": lambda rows: (rows.area - rows.manual_area).mean(),
    "Pearson's correlation of area": lambda rows: rows.area.corr(rows.manual_area),
    "The mean distance of area": difference_in(lambda rows: (rows.area - rows.manual_area).abs().mean()),
    "The share .* dice is 0.94 or less": difference_in(lambda rows: (rows.dice <= 0.94).mean()),
    "The SD between seeds": lambda first, second: seed_sd(first) / seed_sd(second),
    r"The area under .* seeds\.": auc,
    "The area under .* in the first rows minus": difference_in(auc),
    r"The mean of \(fn - fp\)": lambda rows: (
        rows.dropna(subset="dice").eval("(fn - fp) / (tp + fp + fn)").mean()
    ),
    "The balanced accuracy": difference_in(balanced_accuracy),
}
read = cache(lambda path: pd.read_csv(path, dtype={"setting": str, "case": str}))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return build(FIGURES, tmp_path_factory.mktemp("site")).parent


def text_of(page, name):
    return html.unescape(re.sub("<.*?>", "", re.search(f'(?s)id="{name}">(.*?)</d', page)[1])).strip()


def sides_of(page, folder):
    for side in re.findall('(?s)<div class="side">(.*?)</div>', page):
        rows = read(folder / re.search(r">(\w+\.csv)<", side)[1])
        for column, values in re.findall("<li><b>(.*?)</b>(.*?)</li>", side):
            rows = rows[rows[column].astype(str).isin(map(html.unescape, re.findall("<code>(.*?)<", values)))]
        yield rows


def test_every_published_claim_follows_from_its_tables_by_the_rule_on_its_page(site):
    checked = 0
    for run in stored_runs(FIGURES):
        stored = run["claims"]
        assert stored.claim.tolist() == [claim.text for claim in paper(run.notebook).claims]
        for number, row in stored[stored.n > 0].iterrows():
            page = (site / run.place / f"claim-{number + 1}.html").read_text(encoding="utf-8")
            words = text_of(page, "measure")
            ((named, compute),) = ((m.groups(), f) for w, f in BY_WORDS.items() if (m := re.match(w, words)))
            if pd.notna(row.estimate):
                estimate = compute(*named, *sides_of(page, site / run.place))
                assert estimate == pytest.approx(row.estimate, abs=1e-5, rel=1e-5), row.claim
                checked += 1

            side, margin = re.search(r"lies (\w+) ([-\d.]*\d)", text_of(page, "rule")).groups()
            meets = {"above": lambda x: x > 0, "below": lambda x: x < 0}.get(side)
            ends = [
                meets(x - float(margin)) if meets else abs(x) < float(margin) for x in (row.low, row.high)
            ]
            assert {"agrees": all(ends), "disagrees": not any(ends)}.get(row.verdict, True), row.claim
            again = paper(run.notebook).claims[number].judge(run, run.data, run.synthetic())
            assert (again["verdict"], again["reason"]) == (row.verdict, row.reason)
    assert checked > 50
