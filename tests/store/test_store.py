"""What holds for every database."""

import sqlite3
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from flagopt.model.candidate import Candidate
from flagopt.model.errors import InputError
from flagopt.model.goal import TIME, Goal, Limit
from flagopt.model.settings import Budget, Settings
from flagopt.model.study import Context, State, Study
from flagopt.model.trial import Binary, Estimate, Origin, Outcome, Phase, Sample, Status, Trial
from flagopt.store.records import FinishedTrial
from flagopt.store.schema import VERSION_TABLE, metadata
from flagopt.store.store import open_store

CONTEXT = Context("susan", "corners", "gcc", "12.2.0", "gcc", "local", "", "gcc", 3)
STUDY = Study(
    "it's; --ünusual",
    Settings("susan", baselines=(("-O2", "-g"),)),
    Goal((TIME,), (Limit(TIME, "<", 2.5),)),
    CONTEXT,
    {"seed": "0"},
    Budget(5),
    State.FINISHED,
)


@pytest.fixture(params=["sqlite", "postgres"])
def location(request):
    return "a folder/test.db" if request.param == "sqlite" else request.getfixturevalue("postgres")


@pytest.fixture
def store(location):
    with open_store(location) as opened:
        yield opened


def finished(number, time=1.0, displaced=None, origin=Origin.SEARCH):
    sample = Sample(f"b{number}", "corners", "pi", "time", time, Phase.SEARCH, {"temperature": 51.5}, None)
    outcome = Outcome(Status.OK, "", Binary(f"b{number}", 2**33, 2, 3), {"time": time}, True, (sample,))
    return FinishedTrial(Trial.of(number, origin, Candidate.of(("-O2",)), outcome), outcome, b"\0\1", number, displaced)


def test_the_migrations_give_the_schema(store):
    Path("a folder").mkdir()
    store.database.migrate()
    assert store.database.exists()
    with store.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_what_is_stored_comes_back(store, location):
    baseline, candidate = finished(0, 2.0, [], Origin.BASELINE), finished(1, 0.1 + 0.2, [0])
    records = store.create(STUDY, "{}", [baseline])
    records.finish(candidate, 4.5)
    records.confirm({1: {"time": Estimate(1, 0.1, 7, 0.8, 1.2)}})
    with open_store(location) as again:
        found = again.get(None)
        assert found.study == replace(STUDY, seconds=4.5)
        assert (found.baselines(), found.front()) == ([baseline.trial], [candidate.trial])
        assert list(found.each_sample()) == [*baseline.outcome.samples, *candidate.outcome.samples]
        assert found.confirmed() == {1: {"time": Estimate(1, 0.1, 7, 0.8, 1.2)}}
        assert found.measured("b1") == candidate.trial


def test_a_trial_that_was_only_asked_for_is_pending(store):
    records = store.create(STUDY, "{}", [])
    records.begin(0, ("-O2",), b"\1")
    assert [(each.number, each.genome, each.status) for each in records.summaries()] == [(0, b"\1", None)]
    assert list(records.candidates()) == []


def test_a_study_is_locked_to_one_holder_and_shows_as_interrupted_without_one(store, location):
    store.create(replace(STUDY, state=State.RUNNING), "{}", [])
    with open_store(location) as other:
        with store.lock(STUDY.name), other.lock("another"):
            assert other.get(STUDY.name).study.state is State.RUNNING
            with pytest.raises(InputError, match="in use by another"):
                other.delete(STUDY.name)
        assert other.get(STUDY.name).study.state is State.INTERRUPTED


def test_studies_write_side_by_side_under_a_reader_and_are_deleted_apart(store, location):
    def write(name):
        with open_store(location) as own:
            records = own.create(replace(STUDY, name=name), "{}", [])
            for number in range(15):
                records.finish(finished(number), 1.0)

    store.database.create()
    with store.database.reading() as reader:
        assert reader.exec_driver_sql("SELECT count(*) FROM trials").scalar() == 0
        writers = [threading.Thread(target=write, args=[name]) for name in "abc"]
        for step in ("start", "join"):
            for writer in writers:
                getattr(writer, step)()
    store.delete("b")
    assert {(each.study.name, each.trials) for each in store.summaries()} == {("a", 15), ("c", 15)}
    with store.database.reading() as reader:
        assert reader.exec_driver_sql("SELECT count(*) FROM samples").scalar() == 30


def test_a_newer_format_is_refused(store, location):
    store.database.create()
    with store.database.writing() as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    with open_store(location) as again, pytest.raises(InputError, match="newer flagopt"):
        again.summaries()


@pytest.mark.parametrize("command", [["list"], ["tune", "susan"]])
@pytest.mark.parametrize("name", ["theirs.db", "notes.txt"])
def test_a_file_that_is_not_ours_is_refused_and_left_as_it_was(cli, command, name):
    with sqlite3.connect("theirs.db") as theirs:
        theirs.execute("CREATE TABLE studies (id)")
    Path("notes.txt").write_text("not a database\n" * 100)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "is not a flagopt database" in cli(*command, "--db", name, code=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
