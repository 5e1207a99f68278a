# Sourced by scripts/run, scripts/test and .ci/run. Says on stderr what it is about to do, and is quick when all is there.

root=$(cd "$(dirname "$0")/.." && pwd)
venv=$root/.venv

say() { echo "flagopt set-up: $*" >&2; }

install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        return # Not Debian or Ubuntu: `flagopt doctor` names what is missing.
    fi
    missing=
    for package; do
        [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
    done
    [ "$missing" ] || return 0
    say "installing system packages:$missing"
    [ "$(id -u)" = 0 ] && sudo= || sudo=sudo
    $sudo apt-get -q update >&2 || true
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -q install -y --no-install-recommends $missing >&2 || {
        say "that failed. Try it yourself: sudo apt-get install$missing"
        exit 1
    }
}

compiler_packages() {
    echo gcc libc6-dev gcc-arm-linux-gnueabihf libc6-dev-armhf-cross qemu-user openssh-client make dpkg-dev
    [ "$(uname -m)" = aarch64 ] || echo gcc-aarch64-linux-gnu libc6-dev-arm64-cross
}

test_packages() {
    compiler_packages
    echo g++ g++-arm-linux-gnueabihf cmake meson ninja-build scons ccache git \
        clang lld llvm autoconf automake libtool dpkg-dev \
        gcc-avr avr-libc gcc-riscv64-unknown-elf gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib \
        curl openssh-server dropbear-bin busybox-static musl-tools postgresql chromium-headless-shell openssl
}

# The system's Python comes first: it is built with a profile, and runs a quarter faster than one from pyenv.
find_python() {
    for python in /usr/bin/python3 python3 python3.14 python3.13 python3.12 python3.11; do
        "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && return
    done
    return 1
}

require_python() {
    find_python || install_packages python3 python3-venv
    find_python || install_packages python3.11-venv
    find_python || {
        say "flagopt needs Python 3.11 or later, with its venv module."
        exit 1
    }
}

make_environment() {
    wanted="$root $(cat "$root/requirements.lock" "$root/pyproject.toml" | cksum)"
    [ "$(cat "$venv/made-from" 2>/dev/null)" = "$wanted" ] && return
    require_python
    say "installing Python packages into $venv"
    "$python" -m venv "$venv"
    # CI uses its environment once, so it compiles only the modules that it imports.
    "$venv/bin/python" -m pip install -q --disable-pip-version-check ${CI:+--no-compile} -r "$root/requirements.lock" >&2
    "$venv/bin/python" -m pip install -q --disable-pip-version-check --no-deps -e "$root" >&2
    echo "$wanted" >"$venv/made-from"
}

# Debian 13 and Ubuntu 24.04 build QEMU without plugins.
ensure_plugins() {
    command -v qemu-arm >/dev/null || return 0
    qemu-arm -h | grep -q -- -plugin && return
    [ "${FLAGOPT_QEMU:-}" ] || [ -x "${FLAGOPT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/flagopt}/qemu/qemu-arm" ] && return
    say "this system's QEMU cannot count cycles, so one that can is built, once"
    "$venv/bin/python" -m flagopt doctor --fix >&2 || say "going on without it"
}

# Takes the system packages that are needed. apt and pip each keep about one core busy, so they run side by side.
set_up() {
    [ -e "$venv/made-from" ] || require_python # This may need apt, which runs only once at a time.
    make_environment &
    install_packages "$@"
    wait $!
    ensure_plugins
}
