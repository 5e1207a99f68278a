import pytest

from flagopt.model.errors import InputError
from flagopt.model.goal import BUILD_METRICS, TIME, parse_goal
from flagopt.model.units import format_quantity, parse_duration, parse_quantity


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), ("10m", 600), ("1h30m", 5400), ("1.5 S", 1.5), (2, 2), ("1 hour 30 min", 5400), (1e-5, 1e-5)],
)
def test_durations_read_as_people_write_them(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text", ["", "soon", "-3s", "0", "1e999", "nan", "10x", "1,5m", "1h30", "1.5.5m", "1 30", "1 30s", "1:30", "5m1h"]
)
def test_a_bad_duration_is_refused(text):
    with pytest.raises(InputError, match="duration"):
        parse_duration(text)


def test_quantities_take_the_suffixes_of_their_unit():
    assert parse_quantity("32KiB", "bytes") == 32768
    for ambiguous in ("32 kB", "32KB", "32.768"):
        with pytest.raises(InputError, match="thousands"):
            parse_quantity(ambiguous, "bytes")
    assert parse_quantity("30M", "cycles") == 30e6
    assert parse_quantity("2ms", "seconds") == 0.002
    with pytest.raises(InputError, match="number of bytes"):
        parse_quantity("2ms", "bytes")
    assert format_quantity(0.00125, "seconds") == "1.25 ms"


def test_a_strict_limit_excludes_its_bound():
    def admits(limit):
        return parse_goal(["time"], [limit], [TIME, *BUILD_METRICS], {}).admits({"time": 1, "size": 1024})

    assert [admits(f"size{sign}1KiB") for sign in ("<=", "<", ">=", ">")] == [True, False, True, False]
