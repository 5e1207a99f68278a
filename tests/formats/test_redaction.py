"""Secrets and the author's paths are planted, and looked for in all that flagopt gives out."""

import base64
import gzip
import re
import shutil
import sqlite3
from contextlib import chdir, closing
from pathlib import Path

import pytest

import flagopt
from flagopt.formats.exports.registry import format_names
from flagopt.model.redaction import Redactor
from flagopt.service.routes import router
from tests.support.fixtures import flagopt_command, make_workload
from tests.support.service import serving
from tests.support.tools import need, shell_script

pytestmark = pytest.mark.slow
SECRET, AUTHOR = "s3cr3t-Planted", "alice"
# It repeats its arguments when the program fails, as curl and adb do.
RIG = """token=$2; shift 2; grep -q FAILS "$1" && { echo "refused $token at $0" >&2; exit 1; }
"$@"; echo '{"time": 1}'"""


def assert_clean(text):
    assert not re.search(rf".{{0,80}}({SECRET}|{AUTHOR}).{{0,80}}", text)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    home = tmp_path_factory.mktemp("redaction") / AUTHOR
    (home / "include").mkdir(parents=True)
    mark = '#ifdef FAIL\nchar mark[] = "FAILS";\n#else\nchar mark[900] = "so that the failure is smaller";\n#endif\n'
    (home / "include" / "mark.h").write_text(mark)
    (home / "data").write_text("some")
    (home / "sdk-gcc").symlink_to(need("gcc"))
    (home / "space.toml").write_text('extends = "none"\nlevels = ["-O2"]\n[options]\n"-DFAIL" = { values = [1] }')
    build = f'cflags = ["-include", "{home}/include/mark.h", "-DWIFI_PASSWORD={SECRET}"]'
    folder = make_workload(
        "copy.c", 'args = "{dataset} sum"\noutputs = "sum"\ndatasets = "../data"', build, home / "app"
    )
    target = f"command:{shell_script(home / 'rig', RIG)} --key {SECRET}"
    given = {"cc": home / "sdk-gcc", "space": home / "space.toml", "dataset": home / "data", "skip_baselines": True}
    with chdir(folder):
        flagopt.tune(folder, ["size", "ram"], target=target, trials=2, db=home / "s.db", **given)
    return flagopt.load(db=home / "s.db"), folder, target, given


@pytest.mark.parametrize("format", [name for name in format_names() if name != "patch"])  # That adds no text.
def test_no_export_has_them(cli, study, format):
    db = study[0].db
    for more in [[], ["--all"]] if format in ("json", "csv") else [[]]:
        cli("export", "--db", db, "--format", format, "-o", "out", *more)
        text = Path("out").read_text(errors="replace")
        assert_clean(re.sub(r"(?m)^flagopt_c(pp)? = .*", "", text))  # Meson needs the compiler's path.


def unpacked(text):
    """With what a report keeps packed."""
    packed = re.findall(r'"(?:rows|downloads)": "(.*?)"', text)
    return text + "".join(gzip.decompress(base64.b64decode(each)).decode() for each in packed)


def test_nor_does_the_report_or_a_download_in_it(cli, study):
    page = cli("report", "--db", study[0].db).out
    assert "refused *** at" in unpacked(page) and "sdk-gcc" in unpacked(page)
    assert_clean(repr(study[0]))
    assert_clean(unpacked(page))


def test_a_study_stored_with_the_secret_in_its_names_and_diagnostics_gives_none_away(cli, study):
    result, _, target, _ = study
    with closing(sqlite3.connect(result.db)) as original, closing(sqlite3.connect("old.db")) as old:
        original.backup(old)
        dump = "\n".join(old.iterdump()).replace("command:rig ***", target).replace("***", SECRET)
    Path("old.db").unlink()
    with closing(sqlite3.connect("old.db")) as old:
        old.executescript(dump)
    for words in (["export", "--all"], ["export", "--format", "make"], ["report"], ["list"], ["list", "--json"]):
        assert_clean(unpacked(cli(*words, "--db", "old.db").out))
    assert SECRET not in cli("show", "--db", "old.db").out


def test_a_redacted_export_still_serves_to_check_and_to_go_on(cli, study):
    result, folder, target, given = study
    Path("flags.json").write_text(result.export("json", pick="smallest"))
    words = "check", "flags.json", "--workload", folder, "--target", target, "--cc", given["cc"]
    assert cli(*words, "--dataset", given["dataset"], "--json").json["changes"] == []
    markdown = cli(*words, "--markdown", "--min-gain", "9x", code=1).out
    assert_clean(re.sub(r"flagopt tune \S+", "", markdown))
    Path("all.json").write_text(result.export("json", all=True))
    flagopt.import_studies("all.json")
    again = flagopt.tune(folder, ["size", "ram"], target=target, trials=2, **given)
    assert [trial.uid for trial in again.candidates()] == [trial.uid for trial in result.candidates()]


def test_nor_does_any_answer_of_a_server(study):
    result, folder, target, _ = study
    shutil.copy(result.db, "served.db")
    with serving("--db", "served.db", "--workload", folder, "--target", target) as server:
        paths = [route.path for route in router.routes if route.methods == {"GET"}]
        for path in (*paths, "/", "/studies/app", "/api/v1/studies/app/export?all=true"):
            answer = server.get(server.root + path.format(name="app", uid=result.front[0].uid)[1:])
            assert_clean(answer.raise_for_status().text)


@pytest.mark.parametrize(
    "words",
    [
        ["list", "--db", f"postgresql://me@127.0.0.1:1/x?password={SECRET}"],
        ["list", "--db", f"postgresql://me@127.0.0.1:1/x?sslpassword={SECRET}&sslmode=require"],
        ["list", "--db", f"postgresql://me:{SECRET}@127.0.0.1:1/x"],
        ["list", "--db", f"postgresql://me:a@{SECRET}@127.0.0.1:1/x"],
        ["show", "--db", f"host=127.0.0.1 password={SECRET}"],
        ["tune", "work", "--target", f"command:./missing --key {SECRET}"],
        ["tune", "work", "--target", f"command:true '{SECRET}"],
        ["tune", "work", "--target", f"command:KEY={SECRET} true"],
        ["tune", "work", "--target", f"comand:true {SECRET}"],
        ["tune", "work", "--target", f"command:echo --key={SECRET}"],
        ["tune", "work", "--target", f"command:sh -c 'echo {SECRET} >&2; exit 1'"],
        ["tune", "work", "--target", "local", "--objective", "energy", "--meter", f"echo -k{SECRET}"],
    ],
)
def test_nor_does_an_error(workload, words):
    workload()
    ended = flagopt_command(*words, *["--skip-baselines"] * (words[0] == "tune"), code=2)
    assert SECRET not in ended.out + ended.err


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/srv/My App/src/a.c:3: error", "./src/a.c:3: error"),
        ("-I/srv/bob/include -Wl,-T,/srv/bob/a.ld", "-Iinclude -Wl,-T,a.ld"),
        ("make API_TOKEN='a b' -DMAX_TOKENS=4", "make API_TOKEN=*** -DMAX_TOKENS=4"),
        ("ssh://pi@board/x and a/b/c at 3/4", "ssh://pi@board/x and a/b/c at 3/4"),
    ],
)
def test_the_rest_of_a_text_stays(text, shown):
    redactor = Redactor.of("/srv/My App/flagopt.toml")
    assert redactor.text(text) == shown == redactor.text(shown)
