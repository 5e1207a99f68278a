"""A region's figure is the bytes that are really used, whatever lies at its end."""

from tests.support.chips import make_chip
from tests.support.firmware import edit, opened, values_of

MAIN = """
    __attribute__((used, section(".footer"))) const unsigned version = 1;
    volatile int level = 3, samples[10];
    int main(void) { for (;;) samples[UART] = level; }
"""
TOP = "ORIGIN(RAM) + LENGTH(RAM)"
FOOTER = "ORIGIN(FLASH) + LENGTH(FLASH) - 4"


def linked(*endings, flags="-Os"):
    """The figures with each of these at the end of the script."""
    project = make_chip("arm", main=MAIN)
    script = (project / "link.ld").read_text()
    for ending in endings:
        (project / "link.ld").write_text(f"{script.rstrip().removesuffix('}')}{ending}\n}}\n")
        yield values_of(project, flags)[0]


def test_a_footer_takes_its_own_bytes_and_not_the_gap_ahead_of_it():
    packed, *apart = linked(
        ".footer : { KEEP(*(.footer)) } > FLASH",
        f".footer {FOOTER} : {{ KEEP(*(.footer)) }} > FLASH",
        f".footer : {{ FILL(0xFF) . = {FOOTER}; KEEP(*(.footer)) }} > FLASH",
    )
    assert packed["FLASH"] == packed["size"] < 300
    assert [each["FLASH"] for each in apart] == [packed["FLASH"]] * 2


def test_a_stack_at_the_end_takes_what_is_reserved_for_it_and_a_heap_that_stretches_takes_nothing():
    figures = linked(
        f".stack {TOP} - 256 (NOLOAD) : {{ . += 256; }} > RAM",
        f".heap (NOLOAD) : {{ . = {TOP} - 256; }} > RAM .stack (NOLOAD) : {{ . = 256; }} > RAM",
        f"rest = {TOP} - 256 - _ebss; .heap (NOLOAD) : {{ . += rest; }} > RAM .stack : {{ . += 256; }} > RAM",
    )
    assert [each["RAM"] for each in figures] == [44 + 256] * 3


def test_code_that_runs_into_a_footer_is_over_by_as_much():
    (roomy,) = linked(f".footer {FOOTER} : {{ KEEP(*(.footer)) }} > FLASH")
    project = make_chip("arm", folder="tight", main=MAIN)
    edit(project / "link.ld", "  .bss", f"  .footer {FOOTER} : {{ KEEP(*(.footer)) }} > FLASH\n  .bss")
    edit(project / "link.ld", "LENGTH = 4K", f"LENGTH = {roomy['FLASH'] - 8}")
    assert values_of(project, "-Os")[0]["FLASH"] == roomy["FLASH"]


def test_data_counts_where_it_is_stored_even_if_the_script_gives_only_an_address():
    project = make_chip("arm", main=MAIN)
    edit(project / "link.ld", ".data :", ".data : AT(__init_array_end)")
    edit(project / "link.ld", " AT > FLASH", "")
    (values,) = values_of(project, "-Os")
    assert values["FLASH"] == values["size"]


def test_a_link_that_runs_the_linker_twice_lists_each_region_once():
    project = make_chip("arm", main=MAIN)
    edit(project / "flagopt.toml", "-Os", "-Os -flto -fno-use-linker-plugin")
    with opened(project) as harness:
        assert [region.name for region in harness.goal.regions] == ["FLASH", "RAM"]
