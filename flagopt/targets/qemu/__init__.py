"""ARM code under QEMU, with time from the cycle model."""
