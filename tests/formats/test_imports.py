import io
import json
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

import flagopt
from flagopt.model.candidate import Candidate
from flagopt.space.definition import load_definition
from flagopt.space.imported_flags import require_harmless
from flagopt.space.resolve import modelled_space
from flagopt.store.store import open_store
from tests.support.snapshots import snapshot_of
from tests.support.tools import FEW_FLAGS, output_of, recorded, shell_script

LEVELS, FRONTIER = "rpi3-susan-corners-gcc4-main", "rpi3-zlib-encode-gcc7-150bpc-rnd-frontier"


def archive(name):
    return recorded(f"rpi3/ck-experiments/{name}.tar.gz")


def test_the_five_levels_come_in_from_a_folder(cli):
    output_of("tar", "--no-same-owner", "-xf", archive(LEVELS))
    (result,) = flagopt.import_studies(LEVELS)
    table = {
        t.flags[0]: (round(t.values["time"], 3), t.values["object-size"], t.values["file-size"])
        for t in result.candidates()
    }
    assert table == {
        "-O0": (11.639, 54532, 60560),
        "-O1": (5.563, 29068, 35032),
        "-O2": (4.229, 29796, 35656),
        "-O3": (4.282, 30524, 36360),
        "-Os": (6.137, 25592, 32184),
    }
    assert all(fact in cli("show").out for fact in ("4.9.2", "BCM2709", "11.64 s"))
    assert "--workload" in cli("replay", result.front[0].uid, code=2).err


@pytest.mark.slow
def test_the_frontier_is_replayed_explained_and_warm_starts_a_study(cli, workload, brief_timing):
    (result,) = flagopt.import_studies(archive(FRONTIER), study="pi")
    fastest, smallest = (result.pick(each).values for each in ("fastest", "smallest"))
    assert len(result.candidates()) == 8
    assert (round(fastest["time"], 3), fastest["file-size"], smallest["file-size"]) == (13.116, 146996, 49712)
    assert "Options that mattered" in cli("explain", "pi").out
    plain = next(trial for trial in result.trials() if trial.flags == ("-O3",))
    said = cli("replay", plain.uid, "--workload", workload(), "--cc", "gcc").out
    assert "compiler: was gcc 7.1.0" in said
    assert "not comparable" in said
    first = flagopt.tune(workload(), "size", target="simulated", warm_start="pi", trials=2).candidates()
    assert any(len(set(trial.flags) & set(result.pick("smallest").flags)) > len(trial.flags) / 2 for trial in first)


def test_the_fuzzing_run_keeps_its_failures():
    (result,) = flagopt.import_studies(archive("rpi3-susan-corners-gcc4-150bpc-rnd-fuzzing"))
    assert result.report.statuses == {"ok": 1, "compile-error": 34}
    assert [trial.uid for trial in result.front] == ["18343a5a53244f47"]


@pytest.mark.slow
def test_a_study_exports_whole_and_imports_without_loss(cli, workload):
    ours = flagopt.tune(workload(), target="simulated", trials=8)
    cli("export", "--all", "-o", "whole.json")
    cli("export", "-o", "front.json")
    (theirs,) = flagopt.import_studies("whole.json", db="other.db")
    with open_store() as here, open_store("other.db") as there:
        before, after = snapshot_of(here.get(None)), snapshot_of(there.get(None))
    assert after.study.settings == replace(before.study.settings, workload="./flagopt.toml")
    as_it_was = replace(after.study, settings=before.study.settings, context=before.study.context)
    assert replace(after, study=as_it_was) == before
    exported = json.loads(ours.export())
    for point in (*exported["baselines"], *exported["points"]):  # Someone else's word is no check.
        del point["guarded"]
        point["held_to"] = "Unchecked: flagopt has neither built nor run it here."
    assert json.loads(theirs.export()) == exported
    assert [t.uid for t in flagopt.import_studies("front.json", study="front")[0].front] == [t.uid for t in ours.front]
    assert "already" in cli("import", "whole.json", code=2).err
    assert len(flagopt.tune("work", target="simulated", trials=9, db="other.db").candidates()) == 9


@pytest.mark.slow
@pytest.mark.usefixtures("may_write_here")
def test_an_import_can_run_no_command(cli, workload, brief_timing):
    result = flagopt.tune(workload(), "size", space=FEW_FLAGS, trials=1)
    document = json.loads(result.export(all=True))
    shell_script("evil", f"touch {Path.cwd()}/ran")
    document["stored"]["study"]["settings"] |= {"cc": "./evil", "targets": ["command:./evil"], "meter": "./evil"}
    document["points"][0]["flags"] += ["-wrapper", str(Path("evil").absolute())]
    Path("evil.json").write_text(json.dumps(document))
    cli("import", "evil.json", "--study", "evil")
    replay = "replay", "--study", "evil", "--workload", "work"
    assert "not passed on" in cli(*replay, document["points"][0]["uid"], code=2).err
    assert "not passed on" in cli(*replay, document["points"][0]["uid"], "--script", code=2).err
    cli(*replay, document["baselines"][0]["uid"])
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "flags",
    "-fplugin=a|-wrapper a|-Ba|-specs=a|--specs=a|@a|-Wl,-plugin,a|-Wa,@a|-Xclang -load|-mllvm -load=a|-fuse-ld=a|"
    "-fpass-plugin=a|-fmodule-mapper=a|-fprofile-use=a|-o a|a.c|-include a|-flto=/a|--param a=@b".split("|"),
)
def test_a_flag_that_reaches_beyond_the_code_is_refused(flags):
    with pytest.raises(flagopt.InputError):
        require_harmless(Candidate.of(tuple(flags.split())))


@pytest.mark.parametrize("name", ["gcc", "clang"])
def test_every_flag_of_our_own_spaces_passes(name):
    options = modelled_space(load_definition(name)).options
    assert (
        require_harmless(Candidate.of(flag for each in options if each.safety != "excluded" for flag in each.flags))
        is None
    )


def tar_with(name, size=2, kind=tarfile.REGTYPE):
    info, buffer = tarfile.TarInfo(name), io.BytesIO()
    info.size, info.type = size, kind
    buffer.write(info.tobuf() + b"{}".ljust(512, b"\0") + bytes(1024))
    return buffer.getvalue()


def zip_with(name):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as packed:
        packed.writestr(name, "{}")
    return buffer.getvalue()


POINT = "a/ckp-0123456789abcdef.0001.json"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: archive(LEVELS).read_bytes()[:-9000], "damaged"),
        (lambda: archive(LEVELS).read_bytes()[:-8] + bytes(8), "damaged"),
        (lambda: b"", "damaged"),
        (lambda: tar_with(POINT), "it has no"),
        (lambda: tar_with("a/b"), "no Collective Knowledge points"),
        (lambda: tar_with("a/../../b"), "leaves its folder"),
        (lambda: tar_with("a/b", 0, tarfile.SYMTYPE), "leaves its folder"),
        (lambda: zip_with("/etc/b"), "leaves its folder"),
        (lambda: tar_with(POINT, 2**32), "too large"),
        (lambda: b'{"format": 2}', "Upgrade"),
        (lambda: b'{"format": 1, "study": ', "damaged"),
        (lambda: b'{"format": 1}', "damaged"),
    ],
)
def test_a_bad_archive_imports_nothing(cli, make, message):
    Path("given").write_bytes(make())
    assert message in cli("import", "given", code=2).err
    assert not Path("studies").exists()
