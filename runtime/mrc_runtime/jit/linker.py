"""Places an x86-64 ELF object in memory without LLVM, whose import is 40% of a warm start.

Task modules are position independent and have no writable data, so this is all that they need.
"""

import ctypes
import mmap
import struct
from typing import NamedTuple

_MAGIC, _X86_64 = b"\x7fELF\2\1", b"\x3e\0"
_SYMBOL_TABLE, _RELOCATIONS = 2, 4
_WRITABLE, _ALLOCATED = 1, 2
_RELATIVE = (2, 4)  # R_X86_64_PC32 and R_X86_64_PLT32
_JUMP = b"\xff\x25\0\0\0\0"  # to the address in the next 8 bytes

_process = ctypes.CDLL(None)


class _Section(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    target: int
    alignment: int
    entry_size: int


def link(elf: bytes) -> tuple[dict[str, int], mmap.mmap] | None:
    """The symbols' addresses and the memory that holds them, unless the object needs more."""
    if not elf.startswith(_MAGIC) or elf[18:20] != _X86_64:
        return None
    table, count = struct.unpack_from("<Q12xH", elf, 0x28)
    sections = [
        _Section(*struct.unpack_from("<IIQQQQIIQQ", elf, table + 64 * n)) for n in range(count)
    ]

    def entries(section: _Section, layout: str) -> list[tuple[int, ...]]:
        return list(struct.iter_unpack(layout, elf[section.offset : section.offset + section.size]))

    image, starts = bytearray(), {}
    for n, section in enumerate(sections):
        if section.flags & _WRITABLE:
            return None
        if section.flags & _ALLOCATED:
            image += bytes(-len(image) % max(section.alignment, 1))
            starts[n] = len(image)
            image += elf[section.offset : section.offset + section.size]

    symbols = next(section for section in sections if section.kind == _SYMBOL_TABLE)
    names, places = [], []
    for name_at, home, value in entries(symbols, "<I2xHQ8x"):
        start = sections[symbols.link].offset + name_at
        names.append(name := elf[start : elf.index(0, start)].decode())
        places.append(starts.get(home, 0) + value if home else len(image))
        if name and not home:  # of the C library, which may be too far away for a relative call
            if not hasattr(_process, name):
                return None
            image += _JUMP + bytes(ctypes.cast(getattr(_process, name), ctypes.c_void_p))

    for section in sections:
        if section.kind == _RELOCATIONS and section.target in starts:
            for offset, kind, symbol, addend in entries(section, "<QIIq"):
                if kind not in _RELATIVE:
                    return None
                place = starts[section.target] + offset
                struct.pack_into("<i", image, place, places[symbol] + addend - place)

    memory = mmap.mmap(-1, len(image), mmap.MAP_PRIVATE)
    memory.write(image)
    base = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    if _process.mprotect(
        ctypes.c_void_p(base), ctypes.c_size_t(len(image)), mmap.PROT_READ | mmap.PROT_EXEC
    ):
        return None
    return {name: base + place for name, place in zip(names, places)}, memory
