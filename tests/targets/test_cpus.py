"""Which cores a board can stand in for, from its /proc/cpuinfo."""

import pytest

from flagopt.model.errors import InputError
from flagopt.model.fingerprint import differences, fact_key
from flagopt.store.upgrade import upgrade_fingerprint
from flagopt.targets.cpus import named_platform
from flagopt.targets.runner.machine import Machine

V8 = "fp asimd evtstrm crc32 cpuid"
V8_2 = f"{V8} atomics fphp asimdhp asimdrdm lrcpc dcpop asimddp"
OLD_32_BIT_KERNEL = "half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32 lpae evtstrm crc32"
PI_4, PI_5 = ("0xd08", V8), ("0xd0b", V8_2)


class Board(Machine):
    """As far as a machine gets before it is connected to."""

    _connect = execute = None

    def __init__(self, arch, part, features, cpu=None, implementer="0x41"):
        cpuinfo = f"processor\t: 0\nFeatures\t: {features}\nCPU implementer\t: {implementer}\nCPU part\t: {part}\n"
        super().__init__("board", arch, cpuinfo, cpu)


@pytest.mark.parametrize("cpu", ["cortex-a55", "cortex-a75", "cortex-a76", "cortex-a78", "neoverse-n1"])
@pytest.mark.parametrize(("arch", "features"), [("aarch64", V8), ("arm", V8), ("arm", OLD_32_BIT_KERNEL)])
def test_a_pi_4_refuses_code_for_a_later_architecture(cpu, arch, features):
    with pytest.raises(InputError, match=rf"cannot run code for {cpu}: it lacks v8\.2"):
        Board(arch, PI_4[0], features, cpu)


@pytest.mark.parametrize("cpu", ["cortex-a53", "cortex-a55", "cortex-a72", "cortex-a76"])
@pytest.mark.parametrize(("arch", "features"), [("aarch64", V8_2), ("arm", V8_2), ("arm", OLD_32_BIT_KERNEL)])
def test_a_pi_5_runs_code_for_its_own_architecture_and_earlier_ones(cpu, arch, features):
    assert Board(arch, PI_5[0], features, cpu).platform.cpu == cpu


def test_another_makers_core_is_judged_by_its_features():
    assert Board("aarch64", "0x804", V8_2, "cortex-a76", implementer="0x51").platform.cpu == "cortex-a76"
    with pytest.raises(InputError, match=r"lacks v8\.2"):
        Board("aarch64", "0x800", V8, "cortex-a76", implementer="0x51")


@pytest.mark.parametrize(
    ("part", "more", "cpu"),
    [
        ("0xd41", "", "cortex-a78"),
        ("0xd81", "i8mm sve sve2", "cortex-a720"),
        ("0xd0c", "", "neoverse-n1"),
        ("0xd40", "i8mm sve", "neoverse-v1"),
        ("0xd4f", "i8mm sve sve2", "neoverse-v2"),
    ],
)
def test_a_board_is_known_by_its_part_number_and_takes_its_own_name(part, more, cpu):
    assert Board("aarch64", part, f"{V8_2} {more}").platform.cpu_flag == f"-mcpu={cpu}"
    assert Board("aarch64", part, f"{V8_2} {more}", cpu).platform.cpu == cpu


def test_a_core_whose_sve_is_switched_off_gets_no_flag_that_would_use_it():
    assert Board("aarch64", "0xd81", f"{V8_2} i8mm").platform.cpu_flag is None
    with pytest.raises(InputError, match="lacks sve, sve2"):
        Board("aarch64", "0xd81", f"{V8_2} i8mm", "cortex-a720")


@pytest.mark.parametrize(("arch", "cpu", "bits"), [("arm", "Cortex-A720", 32), ("aarch64", "cortex-a7", 64)])
def test_a_core_is_refused_for_code_that_it_cannot_run(arch, cpu, bits):
    with pytest.raises(InputError, match=f"{cpu.lower()} does not run {bits}-bit code"):
        named_platform(arch, cpu)


def test_a_board_is_the_same_as_when_its_core_or_architecture_had_no_name():
    # What 7ae2e0c stored for a Cortex-A78.
    features = "asimd asimddp asimdhp asimdrdm atomics cpuid crc32 dcpop evtstrm fp fphp idiva lrcpc neon v6 v7 v8"
    facts = {"CPU": "aarch64 0xd41", "CPU features": f"{features} vfp vfpd32 vfpv3 vfpv4"}
    stored = upgrade_fingerprint({"the manifest's run": "", **facts}, "sums", "default")

    def differing(board):
        changes = differences(stored, {fact_key(name): board.facts[name] for name in facts})
        return [change.partition(":")[0] for change in changes]

    assert differing(Board("aarch64", "0xd41", V8_2)) == []
    assert differing(Board("aarch64", *PI_5)) == ["CPU"]
    assert differing(Board("aarch64", *PI_4)) == ["CPU", "CPU features"]
