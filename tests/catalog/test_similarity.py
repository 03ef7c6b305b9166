"""The fuzzy join, and groups of similar spellings."""

import random

import pytest

from tablemill.api.operations.steps import ReviewSpellings
from tablemill.model.languages import Language
from tablemill.model.spellings import proposed_groups
from tests.catalog.steps import chain, outcome
from tests.catalog.test_cleaning import SOURCE, columns, of_two
from tests.support import command, upload

BY_NAME = {"column_left": "name", "column_right": "name"}


def names(project, left, right):
    upload(project, "in.c-farm.left", "name\n" + "\n".join(left))
    upload(project, "in.c-farm.right", "name\n" + "\n".join(right))


def edits(a, b):
    above = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        line = [i]
        for j, y in enumerate(b, 1):
            line.append(min(above[j] + 1, line[-1] + 1, above[j - 1] + (x != y)))
        above = line
    return above[-1]


def score(a, b):
    size, in_order = max(len(a), len(b)), (" ".join(sorted(name.split())) for name in (a, b))
    return 100 * (size - min(edits(a, b), edits(*in_order))) // size


@pytest.mark.parametrize("least", [50, 80])
def test_the_fuzzy_join_finds_what_comparing_every_pair_finds(project, least):
    chance = random.Random(least)

    def name():
        words = ("".join(chance.choices("abж北", k=chance.randint(1, 5))) for _ in range(chance.randint(1, 3)))
        return " ".join(words)

    left, right = [name() for _ in range(70)], sorted({name() for _ in range(70)})
    left += [each[:-1] + "ab" for each in right[::3]]
    names(project, left, right)
    expected = []
    for each in left:
        scores = {other: score(each, other) for other in right}
        best = sorted((other for other in right if scores[other] == max(scores.values())), key=lambda o: o != each)
        found = (best[0], str(scores[best[0]]), str(len(best) - 1))
        expected.append((each, *(found if scores[best[0]] >= least else [None] * 3)))
    assert outcome(project, of_two(project, "fuzzy_join", BY_NAME | {"least_score": str(least)})) == expected
    assert any(row[1] and row[2] != "100" for row in expected)


def test_the_fuzzy_join_settles_ties_and_minds_numbers(project):
    upload(project, "in.c-farm.left", "name,score\nMüller Anna,1\nHarbour Road 12,2\n,3\n--,4\n")
    lines = ['"ANNA, MULLER",9', '"ANNA, MULLER",8', "Harbour Road 13,7", "--,6"]
    for order in (lines, lines[::-1]):
        upload(project, "in.c-farm.right", "name,id\n" + "\n".join(order))
        found = outcome(project, of_two(project, "fuzzy_join", BY_NAME))
        assert [row[3:] for row in found] == [("8", "100", "1"), *[(None, None, None)] * 3]
    assert columns(project) == ["name", "score", "name_r0", "id", "score_2", "ties"]
    loose = BY_NAME | {"numbers_agree": "false", "join_type": "inner"}
    assert [row[3:5] for row in outcome(project, of_two(project, "fuzzy_join", loose))] == [("8", "100"), ("7", "93")]


def test_a_warehouse_refuses_the_fuzzy_join_by_name(project):
    names(project, ["a"], ["a"])
    problem = project.jobs.run(of_two(project, "fuzzy_join", BY_NAME, language=Language.SNOWFLAKE)).problem
    assert "Fuzzy join does not exist in Snowflake SQL" in str(problem)


@pytest.mark.parametrize("language", [Language.DUCKDB, Language.BIGQUERY])
def test_only_reviewed_spellings_are_merged_and_new_ones_wait_for_a_review(project, language):
    shops = ["Ann's Bakery", "Ann's Bakery", "ANNS BAKERY", "Bakery Anns", "Marta", "Marty", "Unit 10", "Unit 11"]
    upload(project, SOURCE, "shop\n" + "\n".join(shops))
    project.transformations.create(chain(project, ("group_spellings", {"column": "shop"}), language=language))

    def review(**decisions):
        groups = project.apply(ReviewSpellings("t", "s1", **decisions)).result
        return {group.name: {each.text: each.state for each in group.spellings} for group in groups}

    def merged():
        return [shop for (shop,) in outcome(project, project.transformations.get("t"))]

    assert review() == {"Ann's Bakery": dict.fromkeys(shops[:4], "new"), "Marta": dict.fromkeys(shops[4:6], "new")}
    assert merged() == shops
    review(accept_new=True, reject=("Marta",))
    upload(project, SOURCE, "shop\nANNS BAKERY\nAnns Bakry\nMarta\nMarty\n")
    assert merged() == ["Ann's Bakery", "Anns Bakry", "Marta", "Marty"]
    assert review() == {
        "Ann's Bakery": dict.fromkeys(shops[:4], "merged") | {"Anns Bakry": "new"},
        "Marta": dict.fromkeys(shops[4:6], "kept apart"),
    }
    review(accept_new=True)
    assert merged() == ["Ann's Bakery", "Ann's Bakery", "Marta", "Marty"]


def test_the_command_line_reviews_spellings(project):
    upload(project, SOURCE, "shop\nMill\nmill\nMill\n")
    project.transformations.create(chain(project, ("group_spellings", {"column": "shop"})))
    said = command(project, "catalog", "spellings", "--config-id", "t", "--result", "s1", "--accept", "Mill").stdout
    assert said.splitlines()[-1].split() == ["Mill", "mill", "1", "merged"]
    assert outcome(project, project.transformations.get("t")) == [("Mill",)] * 3


def test_a_chain_of_small_differences_makes_no_group():
    similar = [pair for a, b in ["ab", "bc", "cd"] for pair in ((a, b, 80), (b, a, 80))]
    groups = proposed_groups({"a": 9, "b": 3, "c": 2, "d": 1}, similar, {})
    assert [[each.text for each in group.spellings] for group in groups] == [["a", "b"], ["c", "d"]]
