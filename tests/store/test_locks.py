"""PostgreSQL drops its locks when it restarts, while those who held them live on."""

import signal

import pytest

import flagopt
from flagopt.model.errors import InputError
from flagopt.model.study import State
from flagopt.store import locks
from flagopt.store.store import open_store
from tests.support.postgres import end_connections
from tests.support.service import serving
from tests.support.tools import LONGEST_WAIT, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def stores(postgres, workload):
    flagopt.tune(workload(), "size", target="simulated", trials=0, study="a", db=postgres)
    with open_store(postgres) as ours, open_store(postgres) as theirs:
        yield ours, theirs


def test_a_study_stays_running_and_locked_over_a_restart(stores, postgres_server):
    ours, theirs = stores
    with ours.lock("a"):
        (records := ours.get("a")).save(state=State.RUNNING)
        postgres_server.restart()
        assert theirs.get("a").study.state is State.RUNNING
        with pytest.raises(InputError, match="in use"):
            theirs.delete("a")
        records.save(state=State.FINISHED)
    theirs.delete("a")


@pytest.mark.parametrize("intrusion", ["holds", "wrote", "deleted", None])
def test_a_writer_takes_its_lock_again_or_stops(stores, postgres, monkeypatch, intrusion, request):
    monkeypatch.setattr(locks, "_WATCH_SECONDS", LONGEST_WAIT)
    ours, theirs = stores
    with ours.lock("a"):
        records = ours.get("a")
        end_connections(postgres)
        if not intrusion:
            records.save(seconds=7)
            assert locks.is_locked(theirs.database, "a") and theirs.get("a").study.seconds == 7
            return
        if intrusion == "holds":
            (held := theirs.lock("a")).__enter__()
            request.addfinalizer(lambda: held.__exit__(None, None, None))
        else:
            theirs.delete("a") if intrusion == "deleted" else theirs.get("a").save(seconds=1)
        for _ in range(2):
            with pytest.raises(locks.LockLost, match="another flagopt process has used it"):
                records.save(seconds=7)
    assert intrusion == "deleted" or theirs.get("a").study.seconds != 7


def test_a_server_takes_its_lock_again(postgres, cli):
    with serving("--db", postgres), open_store(postgres) as store:
        end_connections(postgres)
        wait_until(lambda: locks.is_locked(store.database, locks.SERVER_LOCK))
        assert "another server" in cli("serve", "--port", 0, "--db", postgres, code=2).err


def test_a_server_ends_when_another_has_taken_its_lock(postgres):
    with serving("--db", postgres) as server, open_store(postgres) as store:
        server.process.send_signal(signal.SIGSTOP)
        end_connections(postgres)
        with store.lock(locks.SERVER_LOCK):
            server.process.send_signal(signal.SIGCONT)
            assert server.process.wait(LONGEST_WAIT) == 1


def test_a_database_that_fails_as_the_server_starts_gets_one_message(cli, postgres, monkeypatch):
    def lost(database):
        with database.reading() as connection:
            connection.exec_driver_sql("SELECT pg_terminate_backend(pg_backend_pid())")

    monkeypatch.setattr("flagopt.service.queue.every_submission", lost)
    assert "cannot use the database" in cli("serve", "--port", 0, "--db", postgres, code=1).err
