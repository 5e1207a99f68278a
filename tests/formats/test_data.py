"""Every listing of a study has all that was measured."""

import csv
import io
import re
import sys
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import optuna
import pytest

import flagopt
from flagopt.formats.table import varied_options
from flagopt.model.candidate import Candidate
from flagopt.model.trial import Origin, Outcome, Status, Trial
from tests.support.fixtures import make_workload

pytestmark = pytest.mark.slow
UNROLL = "--param=max-unroll-times"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("data")):
        given = {"baselines": [f"-O2 {UNROLL}=2", f"-Os {UNROLL}=16 -DA=$x$"], "constraints": "size<=13000"}
        result = flagopt.tune(make_workload(), target="simulated", trials=8, jobs=1, db=folder / "s.db", **given)
    assert any(each.origin == "minimised" for each in result.front)
    return result


def every_uid(study):
    return [each.uid for each in (*study.baselines, *study.trials())]


def test_the_trials_and_the_csv_have_the_whole_front(study):
    assert {each.uid for each in study.front} <= set(every_uid(study))
    assert len(study.candidates()) == 8 < len(study.trials())
    assert [row["uid"] for row in csv.DictReader(io.StringIO(study.export("csv", all=True)))] == every_uid(study)


def test_the_dataframe_has_a_row_for_each_point_and_a_column_for_each_option_that_varied(study):
    pytest.importorskip("pandas")
    table, fastest = study.dataframe().set_index("uid"), study.pick("fastest")
    assert list(table.index) == every_uid(study)
    assert set(table[table.on_front].index) == {each.uid for each in study.front}
    assert table[table.on_front].confirmed.all() and table.duration.dt.total_seconds().gt(0).all()
    assert list(table.loc[fastest.uid, ["values_time", "params_-O"]]) == [fastest.values["time"], fastest.flags[0]]
    assert table.filter(like="params_").loc[fastest.uid].count() == len(fastest.flags)
    assert (table[f"params_{UNROLL}"].dtype, table["params_-flto"].dtype) == ("Int64", "boolean")


def test_optunas_best_trials_are_the_front(study):
    study.export_optuna("optuna.db")
    stored = optuna.load_study(study_name=study.name, storage="sqlite:///optuna.db")
    trials = {each.user_attrs["uid"]: each for each in stored.trials}
    assert list(trials) == every_uid(study)
    assert min(each.values[0] for each in stored.best_trials) == study.pick("fastest").values["time"]
    for point in study.front:
        assert sum(value != "(unset)" for value in trials[point.uid].params.values()) == len(point.flags)
        assert trials[point.uid].duration.total_seconds() == pytest.approx(point.span[1] - point.span[0], abs=1e-5)
    assert {2, 16} <= {each.params.get(UNROLL) for each in stored.trials}


@pytest.mark.quick
def test_an_option_has_one_kind_of_value():
    sets = "-O2 -g -fno-ivopts -falign-loops=8 -DN=2 -DM=010", "-Os -g -fivopts -fno-align-loops -DN=0.5 -DS=a=b"
    candidates = [Candidate.of(each.split(), {"a.c": (each[:3],)}, {"THREADS": each[2]}) for each in sets]
    assert varied_options([Trial.of(0, Origin.SEARCH, each, Outcome(Status.OK)) for each in candidates]) == {
        "-O": ["-O2", "-Os"],
        "-O for a.c": ["-O2", "-Os"],
        "-fivopts": [False, True],
        "-falign-loops": ["8", "off"],
        "-DN": [2, 0.5],
        "-DM": ["010", None],
        "-DS": [None, "a=b"],
        "THREADS": ["2", "s"],
    }


@pytest.mark.parametrize("objectives", [1, 2, 3])
def test_the_figure_names_the_baselines_and_the_axes(study, objectives):
    pytest.importorskip("matplotlib")
    from flagopt.formats.figure import image

    report, goal = study.report, study.report.study.goal
    metrics = (*goal.objectives, flagopt.Metric("file-size", "bytes"))[:objectives]
    svg = image(replace(report, study=replace(report.study, goal=replace(goal, objectives=metrics))), "svg").decode()
    texts = " ".join(re.findall("<!-- (.*) -->", svg))
    assert all(each in texts for each in ("-O3", "-DA=$x$", "Off the scale: -O0", *(m.label for m in metrics)))


def test_a_missing_extra_is_named(study, cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "flagopt.formats.figure", raising=False)
    for name in ("pandas", "matplotlib"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(flagopt.InputError, match=r"pip install '\.\[pandas\]'"):
        study.dataframe()
    assert "pip install '.[plot]'" in cli("report", "--db", study.db, "-o", "front.pdf", code=2).err
    assert not Path("front.pdf").exists()
