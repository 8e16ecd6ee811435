"""Writes cubins that a compiler would take too long to make, or would never make.

Each has one function, whose symbol is number 1.
"""

import struct

from elf_reader import SECTION_HEADER, SYMBOL

PROGBITS, SYMTAB, STRTAB, RELA, NOBITS, SYMTAB_SHNDX = 1, 2, 3, 4, 8, 18
EM_CUDA = 190
SHN_LORESERVE, SHN_XINDEX = 0xFF00, 0xFFFF

# Line opcodes. A sequence that starts with START is bound to the function by a relocation.
START = b"\0\x09\x02" + b"BIND-ME!"
START_UNBOUND = b"\0\x09\x02" + bytes(8)
ROW = b"\x01"
END = b"\0\x01\x01"


def _leb128(value, signed=False):
    encoded = bytearray()
    while not (-64 <= value < 64 if signed else value < 128):
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(encoded) + bytes([value & 0x7F])


def advance(instructions=0, lines=0):
    return b"\x02" + _leb128(16 * instructions) + b"\x03" + _leb128(lines, signed=True)


def inlined(context, name=0):
    operands = b"\x90" + _leb128(context) + _leb128(name)
    return b"\0" + _leb128(len(operands)) + operands


def unit(opcodes, files=(b"a.cu",), name_base=None, version=2, mtime=0, size=0):
    header = b"\x01" * (3 if version >= 4 else 2) + struct.pack("<bBB", -5, 14, 10)
    header += bytes([0, 1, 1, 1, 1, 0, 0, 0, 1]) + b"/src\0\0"
    header += b"".join(name + b"\0\x01" + _leb128(mtime) + _leb128(size) for name in files) + b"\0"
    if name_base is not None:
        header += struct.pack("<I", name_base)
    body = struct.pack("<HI", version, len(header)) + header + opcodes
    return struct.pack("<I", len(body)) + body


def _relocations(debug_line):
    at = -1
    while (at := debug_line.find(START, at + 1)) >= 0:
        yield struct.pack("<QQq", at + 3, 1 << 32 | 2, 0)


def _elf(sections):
    """Each section is (name, type, contents, link, info); the first holds the names."""
    count = len(sections) + 1
    extended = count >= SHN_LORESERVE
    names, contents = bytearray(1), bytearray()
    offsets = {}
    for name in dict.fromkeys(section[0] for section in sections):
        offsets[name] = len(names)
        names += name + b"\0"

    headers = [SECTION_HEADER.pack(0, 0, 0, 0, 0, count * extended, extended, 0, 0, 0)]
    for name, kind, data, link, info in sections:
        data = names if name == b".shstrtab" else data
        place = (64 + len(contents), len(data))
        headers.append(SECTION_HEADER.pack(offsets[name], kind, 0, 0, *place, link, info, 1, 0))
        contents += data + bytes(-len(data) % 8)

    numbers = (0, SHN_XINDEX) if extended else (count, 1)
    header = b"\x7fELF\x02\x01\x01".ljust(16, b"\0") + struct.pack(
        "<HHIQQQI6H", 2, EM_CUDA, 1, 0, 0, 64 + len(contents), 0, 64, 0, 0, 64, *numbers
    )
    return header + contents + b"".join(headers)


def cubin(debug_line, debug_str=b"", name=b"kernel", instructions=4, empty_sections=0):
    code = 8 + empty_sections
    size = 16 * instructions
    symbol = SYMBOL.pack(1, 0x12, 0x10, code if code < SHN_LORESERVE else SHN_XINDEX, 0, size)
    return _elf(
        [
            (b".shstrtab", STRTAB, b"", 0, 0),
            (b".strtab", STRTAB, b"\0" + name + b"\0", 0, 0),
            (b".symtab", SYMTAB, bytes(SYMBOL.size) + symbol, 2, 1),
            (b".symtab_shndx", SYMTAB_SHNDX, struct.pack("<II", 0, code), 3, 0),
            (b".debug_line", PROGBITS, debug_line.replace(START, START_UNBOUND), 0, 0),
            (b".debug_str", PROGBITS, debug_str, 0, 0),
            (b".rela.debug_line", RELA, b"".join(_relocations(debug_line)), 3, 5),
            *[(b".empty", NOBITS, b"", 0, 0)] * empty_sections,
            (b".text." + name, PROGBITS, bytes(size), 3, 1),
        ]
    )
