"""Building a QEMU that has plugins, from the distribution's source package."""

import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from flagopt.host import process
from flagopt.host.files import cache_folder
from flagopt.host.source_packages import fetch_source
from flagopt.model.errors import FlagoptError
from flagopt.model.events import Notify, Stage
from flagopt.targets.qemu.emulator import built_folder

BUILD_PACKAGES = (
    *("gcc", "libc6-dev", "make", "ninja-build", "pkg-config", "libglib2.0-dev"),
    *("dpkg-dev", "python3-venv", "flex", "bison", "device-tree-compiler"),
)
_PROGRAMS = ("qemu-arm", "qemu-aarch64")
_CONFIGURE = (
    "--target-list=arm-linux-user,aarch64-linux-user",
    *("--without-default-features", "--enable-plugins", "--enable-tcg", "--disable-install-blobs"),
    *("--disable-docs", "--disable-tools", "--disable-werror", "--disable-debug-info"),
)


def build_qemu(notify: Notify) -> Path:
    """Build both emulators into the cache, and return their folder."""
    log = cache_folder() / "qemu-build.log"
    # QEMU's configure refuses a path with spaces, which the cache may have.
    with tempfile.TemporaryDirectory(prefix="flagopt-qemu-") as name:
        folder = Path(name)
        environment = {**os.environ, "PATH": f"{folder}/tools/bin:{os.environ.get('PATH', os.defpath)}"}

        def step(what: str, argv: Sequence[str | Path], cwd: Path = folder) -> None:
            notify(Stage(what))
            finished = process.run(argv, process.Limits(seconds=4 * 3600, confined=False), cwd=cwd, env=environment)
            if finished.code:
                log.write_bytes(finished.stdout + finished.stderr)
                ending = (finished.error_text or finished.output)[-600:]
                raise FlagoptError(f"{what} failed:\n{ending}", f"The whole log is in {log}.")

        notify(Stage("fetching QEMU's source package"))
        source = fetch_source("qemu", folder)
        step("making a Python environment for the build", [sys.executable, "-m", "venv", "tools"])
        tools = ["meson>=1.5,<1.9", "pycotap", "qemu.qmp", "distlib", "setuptools", "wheel"]
        step("installing meson", ["tools/bin/python", "-m", "pip", "install", *tools])
        out = folder / "out"
        out.mkdir()
        configure = source / "configure"
        # Before QEMU 8.1 there is no such option, and the git submodules have one of their own.
        offline = (
            "--disable-download" if "--disable-download" in configure.read_text() else "--with-git-submodules=ignore"
        )
        step("configuring QEMU", [configure, *_CONFIGURE, offline, f"--python={folder}/tools/bin/python"], out)
        step("compiling QEMU, which takes a few minutes", ["ninja", f"-j{process.cores()}", *_PROGRAMS], out)
        built_folder().mkdir(exist_ok=True)
        for program in _PROGRAMS:
            draft = built_folder() / f".{program}"
            shutil.copy(out / program, draft)
            draft.replace(built_folder() / program)
    return built_folder()
