"""Boards behind a real sshd, with BusyBox for a shell and ARM code under QEMU."""

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

import flagopt
from flagopt.evaluation.confirmation import PADDINGS
from flagopt.model.events import TrialFinished
from flagopt.store.store import open_store
from tests.support.boards import PI_2, PI_3, PI_ZERO, free_port
from tests.support.tools import ARM_GCC, FEW_FLAGS, LONGEST_WAIT, PROGRAMS, need, output_of, shell_script, wait_until

pytestmark = pytest.mark.slow
SHORT_STUDY = {"space": FEW_FLAGS, "skip_baselines": True}


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr("flagopt.preflight.calibration.SAMPLE_SECONDS", 0.002)
    monkeypatch.setattr("flagopt.evaluation.confirmation._MOST_PASSES", 1)
    monkeypatch.setattr("flagopt.evaluation.confirmation.PADDINGS", PADDINGS[:3])


def assert_tidy(board):
    wait_until(lambda: not board.files() and not board.processes())


def assert_none_blamed(result, trials):
    """Each trial was timed, unless the compiler really does refuse its flags."""
    assert len(result.candidates()) == trials
    compiler = result.report.study.context.compiler_command
    for trial in result.candidates():
        if trial.ok:
            assert trial.checked and trial.values["time"] > 0
        else:
            assert trial.status in ("compile-error", "compiler-crash"), trial.diagnostic
            again = subprocess.run([compiler, *trial.flags, PROGRAMS / "sums.c", "-o", "again"], capture_output=True)
            assert again.returncode, trial.diagnostic


def machines():
    with open_store() as store:
        return {sample.machine for sample in store.get(None).each_sample() if sample.phase == "search"}


def test_a_study_on_a_pi_uses_one_connection_and_sends_its_dataset_once(cli, lab, workload, arm):
    board, folder = lab.board(PI_2), workload(run='inputs = ["big"]')
    (folder / "big").write_bytes(os.urandom(3_000_000))
    ended = cli("tune", folder, "--target", board.url, "--trials", 6, "--strategy", "random", "--objective", "time")
    assert "cortex-a7" in ended.err and ARM_GCC in ended.err
    document = cli("export", "--all").json
    assert document["objectives"][0] == {"name": "time", "unit": "seconds"}
    assert "-mcpu=cortex-a7" in document["baselines"][-1]["flags"]
    assert not [flag for point in document["points"] for flag in point["flags"] if "armv8" in flag]
    assert board.wifi.connections == 1
    assert 3_000_000 < board.wifi.bytes_sent < 6_000_000
    assert_tidy(board)


def test_links_cut_in_uploads_and_runs_lose_no_trial_and_blame_no_candidate(lab, workload, arm):
    board, folder = lab.board(PI_3), workload(run='args = ["1000"]\ninputs = ["big"]')
    (folder / "big").write_bytes(os.urandom(2_000_000))
    board.wifi.cut_at = [150_000, 1_200_000, 2_000_000]  # In the runner, and twice in the dataset.

    def cut_soon(event):
        if isinstance(event, TrialFinished) and event.done % 3 == 0:
            threading.Timer(0.01 * event.done, board.wifi.cut).start()

    assert_none_blamed(flagopt.tune(folder, target=board.url, trials=12, notify=cut_soon, **SHORT_STUDY), 12)
    assert board.wifi.cuts >= 5
    assert_tidy(board)


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["reboot", "hang"])
def test_a_reboot_or_a_hang_is_the_boards_fault(lab, workload, monkeypatch, fault):
    monkeypatch.setattr("flagopt.targets.runner.client.REPLY_TIMEOUT", 2)
    monkeypatch.setattr("flagopt.targets.runner.link.Link.receive.__defaults__", (3,))
    board = lab.board()

    def strike(event):
        if isinstance(event, TrialFinished) and event.done == 2:
            struck = board.processes()
            for each in struck:
                with suppress(ProcessLookupError):
                    os.kill(each, fault)
            if fault == signal.SIGKILL:
                output_of("sh", "-c", "rm -rf ./*", cwd=board.folder / "tmp")
            else:
                threading.Thread(target=wake, args=[struck]).start()

    def wake(struck):
        """Once flagopt has given up on the link, however busy this machine is."""
        deadline = time.monotonic() + LONGEST_WAIT
        while board.wifi.connections < 2 and time.monotonic() < deadline:
            time.sleep(0.1)
        for each in struck:
            with suppress(ProcessLookupError):
                os.kill(each, signal.SIGCONT)

    result = flagopt.tune(workload(run='timeout = "1s"'), target=board.url, trials=8, notify=strike, **SHORT_STUDY)
    assert_none_blamed(result, 8)
    assert board.wifi.connections > 1
    assert_tidy(board)


def test_a_pool_shares_the_work_and_outlives_a_member(lab, workload, arm):
    first, second = lab.board(PI_3), lab.board(PI_3)

    def unplug(event):
        if isinstance(event, TrialFinished) and event.done == 4:
            first.wifi.down = True
            first.wifi.cut()

    assert_none_blamed(
        flagopt.tune(workload(), target=[first.url, second.url], trials=10, notify=unplug, **SHORT_STUDY), 10
    )
    assert machines() == {first.url, second.url}
    assert_none_blamed(flagopt.resume(trials=12), 12)


def test_a_board_that_stays_away_ends_the_study_which_then_resumes(lab, workload, monkeypatch):
    monkeypatch.setenv("FLAGOPT_RETRY_FOR", "1s")
    board = lab.board()

    def unplug(event):
        if isinstance(event, TrialFinished):
            board.wifi.down = True
            board.wifi.cut()

    with pytest.raises(flagopt.FlagoptError, match="No finished trial is lost"):
        flagopt.tune(workload(), target=board.url, trials=6, notify=unplug, **SHORT_STUDY)
    board.wifi.down = False
    assert_none_blamed(flagopt.resume(), 6)


def test_unlike_boards_are_refused(cli, lab, workload, arm):
    boards = lab.board(PI_3), lab.board(PI_2)
    said = cli("tune", workload(), "--target", boards[0].url, "--target", boards[1].url, code=2).err
    assert "CPU is 'cortex-a53' on one and 'cortex-a7' on the other" in said
    for board in boards:
        assert_tidy(board)


@pytest.mark.quick
def test_an_unknown_host_key_is_never_accepted(cli, lab, workload):
    board = lab.board()
    lab.known_hosts.write_text("")
    assert (
        "accept the key only if it is the board's"
        in cli("tune", workload(), "--target", board.url, "--trials", 1, code=2).err
    )
    assert lab.known_hosts.read_text() == ""


def test_a_board_that_is_off_or_misspelt_is_named(cli, lab, workload):
    assert (
        "Check that the board is on"
        in cli("tune", workload(), "--target", f"ssh://127.0.0.1:{free_port()}", code=2).err
    )
    assert "ssh://[user@]host[:port]" in cli("tune", workload(), "--target", "ssh://-oBatchMode=no", code=2).err


def test_an_armv6_board_gets_the_fix(cli, lab, workload, arm):
    board = lab.board(PI_ZERO)
    said = cli("tune", workload(), "--target", board.url, "--trials", 1, code=2).err
    assert "ARMv6" in said and "--build-on target" in said
    assert_tidy(board)


def test_a_board_with_an_older_c_library_gets_the_fix(cli, lab, workload, arm):
    libraries = Path("old/lib").absolute()
    libraries.mkdir(parents=True)
    (libraries / "ld-linux-armhf.so.3").symlink_to("/usr/arm-linux-gnueabihf/lib/ld-linux-armhf.so.3")
    Path("versions").write_text("GLIBC_2.4 { global: *; };")
    shared = ["-shared", "-nostdlib", "-Wl,-soname,libc.so.6,--version-script,versions", "-x", "c", os.devnull]
    output_of(ARM_GCC, *shared, "-o", libraries / "libc.so.6")
    board = lab.board(PI_3, libraries.parent)
    said = cli("tune", workload(), "--target", board.url, "--trials", 1, code=2).err
    assert "older than the compiler's" in said and "-static" in said
    assert flagopt.measure_flags(workload(build='ldflags = ["-static"]'), "-O2", "size", target=board.url).front[0].ok


def test_the_boards_own_compiler_can_build(cli, lab, workload):
    board = lab.board()
    words = "tune", workload(), "--target", board.url, "--build-on", "target", "--trials", 3, "--space", FEW_FLAGS
    assert "sudo apt-get install gcc" in cli(*words, code=2).err
    board.install("as", "ld", "make", "nm", "mv", "touch")
    shell_script(board.folder / "bin/gcc", f'exec {need("gcc")} "$@"')
    assert f"{board.folder}/bin/gcc" in cli(*words).err
    assert_none_blamed(flagopt.load(), 3)
    assert_tidy(board)


def test_a_board_with_dropbear_and_busybox_runs_a_study(lab, workload):
    board = lab.board(dropbear=True)
    assert_none_blamed(flagopt.tune(workload(), "time", target=board.url, trials=3, **SHORT_STUDY), 3)
    assert_tidy(board)


def test_doctor_names_the_compiler_that_the_board_needs(cli, lab, arm):
    assert ARM_GCC in cli("doctor", "--target", lab.board(PI_2).url).out


def test_an_export_is_verified_while_the_board_is_off(cli, lab, workload, arm):
    board = lab.board(PI_2)
    flagopt.tune(workload(), target=board.url, objectives=["size"], trials=1, **SHORT_STUDY)
    board.wifi.down, connections = True, board.wifi.connections
    assert "Verified" in cli("export", "--verify", "--format", "flags").err
    assert board.wifi.connections == connections
