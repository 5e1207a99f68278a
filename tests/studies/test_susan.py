import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.tools import ROOT, need, output_of

pytestmark = pytest.mark.slow
SUSAN = ROOT / "studies/susan"
WIDTH, HEIGHT = 80, 60


@pytest.fixture(scope="module")
def susan(tmp_path_factory):
    program = tmp_path_factory.mktemp("susan") / "susan"
    strict = ["-std=c99", "-pedantic-errors", "-Wall", "-Wextra", "-Werror", "-fsanitize=undefined"]
    output_of(need("gcc"), *strict, "-fno-sanitize-recover", "-O1", SUSAN / "susan.c", "-lm", "-o", program)
    return program


def run(susan, mode, shade):
    pixels = bytes(shade(x, y) for y in range(HEIGHT) for x in range(WIDTH))
    Path("in.pgm").write_bytes(b"P5\n# a comment\n%d %d\n255\n" % (WIDTH, HEIGHT) + pixels)
    return output_of(susan, mode, "in.pgm", "out.pgm"), Path("out.pgm").read_bytes()[-WIDTH * HEIGHT :]


def box(x, y):
    return 200 if 20 <= x <= 55 and 15 <= y <= 40 else 50


def test_it_finds_the_four_corners_of_a_box(susan):
    *lines, summary = run(susan, "corners", box)[0].splitlines()
    assert summary == "4 corners"
    for line, (x, y) in zip(lines, [(20, 15), (55, 15), (20, 40), (55, 40)], strict=True):
        found = [int(word) for word in line.split()]
        assert abs(found[0] - x) <= 1 and abs(found[1] - y) <= 1


def test_a_straight_edge_is_an_edge_and_no_corner(susan):
    def step(x, y):
        return 200 if x >= 40 else 50

    assert run(susan, "corners", step)[0] == "0 corners\n"
    assert HEIGHT - 12 <= int(run(susan, "edges", step)[0].split()[0]) <= 2 * HEIGHT
    assert run(susan, "edges", lambda x, y: 90)[0] == "0 edge pixels\n"


def test_smoothing_removes_noise_and_keeps_edges(susan):
    smooth = run(susan, "smoothing", lambda x, y: box(x, y) + (6 if (x + y) % 2 else -6))[1]
    assert max(abs(smooth[y * WIDTH + x] - box(x, y)) for y in range(8, 52) for x in range(8, 72)) <= 3


def test_the_image_is_what_its_generator_draws_and_has_structure(susan):
    drawn = subprocess.run([sys.executable, SUSAN / "make_scene.py"], capture_output=True, check=True).stdout
    assert drawn == (SUSAN / "scene.pgm").read_bytes()
    assert drawn.startswith(b"P5\n600 450\n")
    assert output_of(susan, "corners", SUSAN / "scene.pgm", "out.pgm").endswith("\n566 corners\n")
