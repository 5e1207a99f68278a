"""What Linux says about a machine's state: clock, heat, throttling and energy."""

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase

from flagopt.model.trial import Conditions
from flagopt.targets.runner.client import RunnerClient, RunResult

# The low bits of the Raspberry Pi's get_throttled. Sixteen places up, each says "has happened since boot".
_PI_FLAGS = {1: "low voltage", 2: "a capped clock", 4: "throttling", 8: "the soft temperature limit"}
_FILES = """
    devices/system/cpu/cpu$2/cpufreq/scaling_* devices/system/cpu/cpu$2/thermal_throttle/*_throttle_count
    devices/system/cpu/cpufreq/boost devices/system/cpu/intel_pstate/no_turbo devices/system/cpu/isolated
    devices/platform/soc*/*firmware/get_throttled
    class/thermal/thermal_zone*/type class/thermal/thermal_zone*/temp
    class/thermal/cooling_device*/type class/thermal/cooling_device*/cur_state
    class/powercap/*/name class/powercap/*/energy_uj class/powercap/*/max_energy_range_uj
    class/hwmon/*/energy*_input class/hwmon/*/power*_input
"""
_LIST = f'cd "$1" && for f in {" ".join(_FILES.split())}; do [ -e "$f" ] && echo "$f"; done'
_ASK_FIRMWARE = "PATH=$PATH:/opt/vc/bin; vcgencmd get_throttled && vcgencmd measure_clock arm"
ISOLATED = "devices/system/cpu/isolated"


def sysfs() -> str:
    return os.environ.get("FLAGOPT_SYSFS") or "/sys"


@dataclass(frozen=True)
class MachineState:
    conditions: Conditions
    throttled: str | None


class Sensors:
    def __init__(self, client: RunnerClient, core: int) -> None:
        self._root = sysfs()
        self._first = self._read(client, client.shell(_LIST, self._root, str(core)).splitlines())
        self._has_firmware = "throttled=" in client.shell(_ASK_FIRMWARE)
        cpu_zones = self._typed("class/thermal/thermal_zone*", "temp", ("*cpu*", "*soc*", "x86_pkg*"))
        self._zones = cpu_zones or self._matching("class/thermal/*/temp")
        # A fan that spins is a cooling device too, but slows nothing.
        self._cooling = self._typed("class/thermal/cooling_device*", "cur_state", ("*cpufreq*", "processor"))
        self._counters = self._matching("*_throttle_count")
        self._frequency, self._governor, self._flags = (
            self._matching(f"*/{name}") for name in ("scaling_cur_freq", "scaling_governor", "get_throttled")
        )
        self._last_count = sum(int(self._first[path]) for path in self._counters)
        self._last_flags: int | None = None
        packages = [p for p in self._matching("class/powercap/*/energy_uj") if p.count(":") <= 1]
        self._energy = next(iter(packages + self._matching("class/hwmon/*/energy*_input")), None)
        self._power = next(iter(self._matching("class/hwmon/*/power*_input")), None)
        self.state(client)

    @property
    def energy_setting(self) -> str | None:
        """Tells the runner which sensor to read. A counter is better than sampled power."""
        if self._energy:
            return f"energy={self._root}/{self._energy}"
        return f"power={self._root}/{self._power}" if self._power else None

    @property
    def energy_refusal(self) -> str:
        meter = "give --meter a command that prints a meter's joules"
        if locked := next((p for p, text in self._first.items() if p.endswith("energy_uj") and not text), None):
            return f"This user may not read {self._root}/{locked}. Make it readable, or {meter}."
        return f"It has no powercap or hwmon sensor. Add one, such as an INA219, or {meter}."

    def joules(self, ran: RunResult) -> float:
        if not self._energy:
            return ran.mean_microwatts * ran.nanoseconds / 1e15
        used = ran.microjoules_after - ran.microjoules_before
        wraps_at = self._first.get(self._energy.replace("/energy_uj", "/max_energy_range_uj"), "0")
        return (used + (int(wraps_at or 0) if used < 0 else 0)) / 1e6

    def state(self, client: RunnerClient) -> MachineState:
        """The machine as it is now, and whether anything has slowed it since the last call."""
        groups = self._zones, self._cooling, self._counters, self._frequency, self._governor, self._flags
        now = self._read(client, [path for group in groups for path in group])

        def numbers(paths: list[str]) -> list[int]:
            return [int(now[path]) for path in paths if now[path].lstrip("-").isdecimal()]

        conditions: dict[str, str | float] = {"governor": now[self._governor[0]] if self._governor else "unknown"}
        if kilohertz := numbers(self._frequency):
            conditions["frequency"] = 1000 * kilohertz[0]
        if heat := numbers(self._zones):
            conditions["temperature"] = max(heat) / 1000
        flags = next((int(now[path], 16) for path in self._flags if now[path]), None)
        if self._has_firmware:  # Sysfs gives the clock that was asked for; the firmware, the one in use.
            answers = dict(line.partition("=")[::2] for line in client.shell(_ASK_FIRMWARE).split())
            flags = int(answers["throttled"], 16) if "throttled" in answers else flags
            if hertz := next((value for key, value in answers.items() if key.startswith("frequency")), None):
                conditions["frequency"] = int(hertz)
        reasons = self._firmware_reasons(flags)
        if flags is not None:
            conditions["throttle-flags"] = hex(flags)
        count = sum(numbers(self._counters))
        if any(numbers(self._cooling)) or count > self._last_count:
            reasons.append("thermal throttling")
        self._last_count = count
        can_tell = flags is not None or self._cooling or self._counters
        conditions["throttled"] = "yes" if reasons else "no" if can_tell else "unknown"
        return MachineState(conditions, " and ".join(reasons) or None)

    def advice(self) -> list[str]:
        tips = []
        for path in self._governor:
            if self._first[path] != "performance":
                tips.append(
                    f"The {self._first[path]} governor moves the clock: echo performance | sudo tee {self._root}/{path}"
                )
        for name, on, off in (("boost", "1", "0"), ("no_turbo", "0", "1")):
            boosting = [path for path in self._matching(f"*/{name}") if self._first[path] == on]
            tips += [f"Turbo depends on heat: echo {off} | sudo tee {self._root}/{path}" for path in boosting]
        if (self._last_flags or 0) & 0x10001:
            tips.append("The voltage has been low since boot: use a stronger power supply and a shorter cable.")
        if (self._last_flags or 0) & 0xA000A:
            tips.append("It has been too hot since boot: fit a heat sink or a fan.")
        if not self._matching("*/isolated"):
            tips.append(
                "Stop other programs, or set a core aside with the kernel option isolcpus, and flagopt times on it."
            )
        return tips

    def _firmware_reasons(self, flags: int | None) -> list[str]:
        if flags is None:
            return []
        new = flags & ~(flags if self._last_flags is None else self._last_flags)
        self._last_flags = flags
        return [reason for bit, reason in _PI_FLAGS.items() if flags & bit or new & bit << 16]

    def _read(self, client: RunnerClient, paths: list[str]) -> dict[str, str]:
        texts = client.read(f"{self._root}/{path}" for path in paths) if paths else []
        return {path: text.decode(errors="replace").strip() for path, text in zip(paths, texts, strict=True)}

    def _matching(self, pattern: str) -> list[str]:
        return [path for path, text in self._first.items() if text and fnmatchcase(path, pattern)]

    def _typed(self, folders: str, file: str, kinds: tuple[str, ...]) -> list[str]:
        def kind(path: str) -> str:
            return self._first.get(path.removesuffix(file) + "type", "").lower()

        return [p for p in self._matching(f"{folders}/{file}") if any(fnmatchcase(kind(p), each) for each in kinds)]
