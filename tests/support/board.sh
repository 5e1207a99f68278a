#!/bin/sh
# What a test's sshd runs for each login: board.sh FOLDER KIND.
# The login gets BusyBox alone. On an ARM board it also gets a namespace in which ARM programs run under QEMU.
folder=$1 kind=$2
if [ "$kind" = arm ] && [ -z "$INSIDE" ]; then
    INSIDE=1 exec unshare --user --map-root-user --mount sh "$0" "$@"
fi
if [ "$kind" = arm ]; then
    elf='\x7fELF\x01\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x28\x00'
    mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
    mount -t binfmt_misc none "$folder/binfmt" || exit
    printf '%s' ":arm:M::$elf:$mask:$folder/emulator:" >"$folder/binfmt/register" || exit
    # This also gives the board a timing lock of its own.
    mount --bind "$folder/cpuinfo" /proc/cpuinfo
fi
cd "$folder/home" || exit
exec env -i HOME="$PWD" TMPDIR="$folder/tmp" PATH="$folder/bin" "$folder/bin/sh" -c "$SSH_ORIGINAL_COMMAND"
