import zlib
from pathlib import Path

import pytest

import flagopt
from flagopt.host.source_packages import cached_source
from flagopt.model.events import ignore
from tests.support.tools import ARM_GCC, ROOT, need, output_of, recorded, unavailable

pytestmark = pytest.mark.slow
STUDIES = ROOT / "studies"


@pytest.fixture
def zlib_tree():
    need("apt-get", "dpkg-source")
    try:
        return cached_source("zlib", ignore)
    except flagopt.FlagoptError as error:
        return unavailable(error.problem)


def test_zlib_packs_what_python_unpacks(arm, zlib_tree):
    result = flagopt.measure_flags("zlib", "-O2", run="all", source=zlib_tree, target="qemu-arm")
    assert result.front[0].values["time@encode"] > 3 * result.front[0].values["time@decode"]
    sources = [path for path in zlib_tree.glob("*.c") if not path.name.startswith("gz")]
    output_of("gcc", f"-I{zlib_tree}", STUDIES / "zlib/driver.c", *sources, "-o", "driver")
    output_of("./driver", "encode", STUDIES / "zlib/video.y4m", "packed")
    output_of("./driver", "decode", STUDIES / "zlib/video.y4m.z", "unpacked")
    video = (STUDIES / "zlib/video.y4m").read_bytes()
    assert zlib.decompress(Path("packed").read_bytes()) == Path("unpacked").read_bytes() == video


def test_a_source_tree_that_is_not_zlibs_is_refused(cli):
    assert "has no adler32.c" in cli("tune", "zlib", "--source", ".", code=2).err


def test_the_filter_blackens_a_dark_pixel_and_spends_its_time_in_the_codelet(arm):
    output_of("gcc", *(STUDIES / "bw-filter").glob("*.c"), "-o", "filter")
    Path("in.pgm").write_bytes(b"P5\n# a dot\n4 3\n255\n" + bytes([200] * 5 + [10] + [200] * 6))
    output_of("./filter", "in.pgm", "out.pgm", "rows.txt")
    assert Path("out.pgm").read_bytes()[-12:] == bytes([255] * 5 + [0] + [255] * 6)
    assert Path("rows.txt").read_text().split() == ["0", "1", "0"]
    assert flagopt.measure_flags("bw-filter", "-O2", target="qemu-arm").report.study.hot[0].share > 0.93


@pytest.mark.parametrize("compiler", [f"{ARM_GCC} -ftree-loop-distribute-patterns", "clang"])
def test_no_loop_of_memfunc_becomes_a_call_to_libc(compiler):
    need(compiler.split()[0])
    assert "mem" not in output_of(*compiler.split(), "-O3", "-S", "routines.c", "-o", "-", cwd=STUDIES / "memfunc")


@pytest.mark.parametrize("routine", ["memcpy", "memset", "memcmp"])
def test_memfuncs_routines_do_what_libcs_do(routine):
    Path("sizes").write_text("".join(f"{size} 0.01\n" for size in range(100)))
    sources = list((STUDIES / "memfunc").glob("*.c"))
    output_of("gcc", "-O2", "-fsanitize=undefined", "-fno-sanitize-recover", *sources, "-o", "ours")
    renamed = ["-Dcopy_bytes=memcpy", "-Dfill_bytes=memset", "-Dcompare_bytes=memcmp", "-DROUTINES_H"]
    output_of("gcc", "-O2", *renamed, STUDIES / "memfunc/driver.c", "-o", "theirs")
    assert output_of("./ours", routine, "sizes") == output_of("./theirs", routine, "sizes")


def test_memfunc_takes_a_measured_distribution(arm):
    sizes = recorded("size-distributions/MemcmpGoogleA.csv")
    assert flagopt.measure_flags("memfunc", "-O2", run="memcmp", dataset=sizes, target="qemu-arm").front[0].ok
