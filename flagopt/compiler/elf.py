"""What an ELF file loads: its size and its identity."""

import hashlib
import io

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from flagopt.model.trial import Binary


def describe(image: bytes, object_size: int) -> Binary:
    elf = ELFFile(io.BytesIO(image))
    loaded = hashlib.sha256(b"%d" % elf["e_entry"])
    size = 0
    for section in elf.iter_sections():
        if not section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
            continue
        loaded.update(b"%d %d " % (section["sh_addr"], section["sh_size"]))
        if section["sh_type"] == "SHT_NOBITS":
            continue
        size += section["sh_size"]
        # The build id also covers symbols and debugging data, which differ between equal programs.
        if section.name != ".note.gnu.build-id":
            loaded.update(image[section["sh_offset"] : section["sh_offset"] + section["sh_size"]])
    return Binary(loaded.hexdigest()[:32], size, len(image), object_size)
