"""A study goes on only while its figures would still compare."""

import flagopt

SIMULATED = ("--target", "simulated")


def test_the_same_command_continues_and_other_settings_are_refused_by_name(cli, workload):
    folder = workload(run='inputs = ["data"]')
    (folder / "data").write_text("one")
    cli("tune", folder, "--trials", 3, *SIMULATED)
    first = flagopt.load().candidates()
    cli("tune", folder, "--trials", 5, "--jobs", 1, *SIMULATED)
    assert flagopt.load().candidates()[:3] == first and len(flagopt.load().candidates()) == 5
    assert "seed: was 0, is now 1" in cli("tune", folder, "--seed", 1, *SIMULATED, code=2).err
    assert "target: was simulated, is now local" in cli("tune", folder, code=2).err
    assert "space: was gcc, is now gcc-4.9" in cli("tune", folder, "--space", "gcc-4.9", *SIMULATED, code=2).err
    for name, kind in (("data", "dataset"), ("sums.c", "source")):
        with (folder / name).open("a") as file:
            file.write("\n")
        assert f"the {kind} {name} has changed" in cli("resume", code=2).err  # The dataset is cause enough.
    assert len(flagopt.load().candidates()) == 5
