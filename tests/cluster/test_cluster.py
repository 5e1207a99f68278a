import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import dask
import pytest

import flagopt
from flagopt.model.events import Notice, TrialFinished
from tests.support.cluster import running_cluster
from tests.support.projects import project
from tests.support.tools import ARM_GCC, FEW_FLAGS, FLAGOPT, need, output_of

pytestmark = pytest.mark.slow
SHORT_STUDY = {"space": FEW_FLAGS, "skip_baselines": True}


def without(folder):
    """A command prefix under which `folder` is empty."""
    return "unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(folder)


def test_workers_need_no_shared_disk_and_one_may_die_in_a_trial(arm, workload):
    folder = workload("copy.c", 'args = "data sum"\ninputs = "data"\noutputs = "sum"', folder="hidden/work")
    (folder / "data").write_text("some text")
    app = project(folder="hidden/app")
    with running_cluster() as cluster:
        doomed, _ = (cluster.worker(prefix=without(folder.parent)) for _ in range(2))

        def kill(event):
            if isinstance(event, TrialFinished) and event.done == 3:
                doomed.kill()

        result = flagopt.tune(folder, target="qemu-arm", trials=12, cluster=cluster.address, notify=kill, **SHORT_STUDY)
        built = flagopt.tune(app, "size", target="qemu-arm", trials=0, cluster=cluster.address, **SHORT_STUDY)
    assert doomed.returncode == -9
    assert [trial.status for trial in result.candidates()] == ["ok"] * 12
    assert flagopt.replay(result.candidates()[5].uid).same_binary
    assert built.verify().startswith("Verified")


def test_a_worker_with_another_compiler_is_refused(arm, workload):
    other = Path("sdk", "my-gcc").absolute()
    other.parent.mkdir()
    other.symlink_to(need(ARM_GCC))
    Path("elsewhere").mkdir()
    Path("elsewhere/my-gcc").symlink_to(need("gcc"))
    events = []
    with running_cluster() as cluster:
        cluster.worker(prefix=without(other.parent), PATH=f"{Path('elsewhere').absolute()}:{os.environ['PATH']}")
        arguments = {"cc": other, "target": "qemu-arm", "trials": 1, "cluster": cluster.address, **SHORT_STUDY}
        with pytest.raises(flagopt.InputError, match=r"no worker can take part: it has gcc .* for x86_64"):
            flagopt.tune(workload(), "size", **arguments)
        cluster.worker()
        assert flagopt.tune(workload(), "size", notify=events.append, **arguments).candidates()[0].ok
    assert any(isinstance(event, Notice) and "is refused" in event.text for event in events)


def test_a_worker_whose_code_differs_is_refused_though_its_version_is_the_same(workload):
    other = shutil.copytree(Path(flagopt.__file__).parent, Path("other/flagopt").absolute())
    with (other / "compiler" / "probe.c").open("a") as source:
        source.write("\n")
    with running_cluster() as cluster:
        cluster.worker(PYTHONPATH=str(other.parent))
        with pytest.raises(flagopt.InputError, match=r"same flagopt code as this machine\nInstall flagopt on it"):
            flagopt.tune(workload(), "size", trials=1, cluster=cluster.address)


def test_a_board_is_a_resource_of_the_worker_that_reaches_it_over_tls(workload, lab, monkeypatch):
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=farm -keyout key.pem -out cert.pem"
    output_of(need("openssl"), *make.split())
    files = {"ca-file": "cert.pem"} | {
        f"{r}.{k}": f"{k}.pem" for r in ("scheduler", "worker", "client") for k in ("cert", "key")
    }
    settings = {f"distributed.comm.tls.{name}": str(Path(file).absolute()) for name, file in files.items()}
    for name, value in settings.items():
        monkeypatch.setenv("DASK_" + name.upper().replace(".", "__").replace("-", "_"), value)
    board = lab.board().url
    with dask.config.set(settings), running_cluster("--protocol", "tls") as cluster:
        cluster.worker("--resources", f"{board}=1", FLAGOPT_SSH_COMMAND=lab.ssh_command)
        monkeypatch.setenv("FLAGOPT_SSH_COMMAND", "false")
        result = flagopt.tune(workload(), "size", target=board, trials=1, cluster=cluster.address, **SHORT_STUDY)
    assert cluster.address.startswith("tls://")
    assert all(trial.checked for trial in result.baselines)


@pytest.mark.parametrize("address", ["127.0.0.1", "tcp://127.0.0.1:1", "ftp://127.0.0.1:1"])
def test_an_address_with_no_scheduler_gets_one_message(arm, address):
    done = subprocess.run([*FLAGOPT, "tune", "susan", "--cluster", address], capture_output=True, text=True)
    assert done.returncode == 2
    assert "cannot reach a Dask scheduler" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_study_that_goes_on_on_a_cluster_is_the_twin_of_one_that_stays_here(arm, workload):
    options = {"target": "none", "cc": ARM_GCC, "jobs": 1, "baselines": ["-O2 -flto", "-O2 -g", "-O2 -g -flto"]}
    here = flagopt.tune(folder := workload(), "size", trials=5, study="here", **options, **SHORT_STUDY)
    with running_cluster() as cluster:
        cluster.worker("--nthreads", "2")
        flagopt.tune(folder, "size", trials=0, cluster=cluster.address, **options, **SHORT_STUDY)
        there = flagopt.resume(trials=5, cluster=cluster.address)

    def made(result):
        trials = *result.baselines, *result.candidates()
        return [(each.flags, each.values["object-size"]) for each in trials]

    assert made(there) == made(here)


@pytest.mark.parametrize("system, ours, theirs", [("cmake", "t", "a-long-name"), ("make", "a-long-name", "t")])
def test_a_project_has_the_same_sizes_on_a_worker_with_another_tmpdir(monkeypatch, system, ours, theirs):
    """CMake names each source in full, and that path gets into __FILE__. Any build's gets into the debugging data."""
    app, objectives = project(system=system), "size,file-size,object-size"
    for name in (ours, theirs):
        Path(name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path(ours).absolute()))
    options = {"target": "none", "cc": "gcc", "trials": 0, "baselines": ["-O2 -g", "-O2 -g -flto"], **SHORT_STUDY}
    here = flagopt.tune(app, objectives, study="here", **options)
    with running_cluster() as cluster:
        cluster.worker(TMPDIR=str(Path(theirs).absolute()))
        there = flagopt.tune(app, objectives, cluster=cluster.address, **options)

    def sizes(result):
        return {each.flags: [each.values[name] for name in objectives.split(",")] for each in result.baselines}

    assert ("-O2", "-g", "-flto") in sizes(here)
    assert sizes(there) == sizes(here)
