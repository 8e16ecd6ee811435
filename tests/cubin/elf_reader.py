"""Lists a cubin's sections and instructions without any of the product's code."""

import re
import struct
from typing import NamedTuple

SECTION_HEADER = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
INSTRUCTION_SIZE = 16
STT_FUNC = 2


class Section(NamedTuple):
    name: str
    type: int
    offset: int
    size: int


class Instruction(NamedTuple):
    function: str
    offset: int
    in_helper: bool  # in a compiler's helper that was cloned into the function's section


def _string(cubin, offset):
    return cubin[offset : cubin.index(b"\0", offset)].decode()


def section_table(cubin):
    """The offset of the section headers, and their count."""
    return struct.unpack_from("<Q", cubin, 40)[0], struct.unpack_from("<H", cubin, 60)[0]


def sections(cubin):
    start, count = section_table(cubin)
    headers = list(SECTION_HEADER.iter_unpack(cubin[start : start + count * SECTION_HEADER.size]))
    names = headers[struct.unpack_from("<H", cubin, 62)[0]][4]
    return [Section(_string(cubin, names + h[0]), h[1], h[4], h[5]) for h in headers]


def section(cubin, name):
    return next(found for found in sections(cubin) if found.name == name)


def contents(cubin, found):
    return cubin[found.offset : found.offset + found.size]


def unbound_line_addresses(cubin):
    """Where .debug_line sets the address to 0 and no relocation changes that."""
    named = {found.name: found for found in sections(cubin)}
    line = named.get(".debug_line", Section("", 0, 0, 0))
    bound = set()
    for name, layout in (".rel.debug_line", "<QQ"), (".rela.debug_line", "<QQq"):
        if name in named:
            entries = struct.iter_unpack(layout, contents(cubin, named[name]))
            bound |= {entry[0] for entry in entries}
    found = re.finditer(rb"\x00\x09\x02(\x00{8})", contents(cubin, line))
    return [line.offset + match.start(1) for match in found if match.start(1) not in bound]


def _helpers(cubin):
    symtab, names = section(cubin, ".symtab"), section(cubin, ".strtab").offset
    symbols = SYMBOL.iter_unpack(contents(cubin, symtab))
    for name, info, _, number, start, size in symbols:
        text = _string(cubin, names + name)
        if info & 0xF == STT_FUNC and ("$__internal_" in text or "$__cuda_" in text):
            yield number, range(start, start + size)


def instructions(cubin):
    """Goes by the sections' names and sizes, where the product goes by symbols."""
    helpers = list(_helpers(cubin))
    for number, code in enumerate(sections(cubin)):
        if code.name.startswith(".text."):
            spans = [span for owner, span in helpers if owner == number]
            for offset in range(0, code.size, INSTRUCTION_SIZE):
                in_helper = any(offset in span for span in spans)
                yield Instruction(code.name.removeprefix(".text."), offset, in_helper)
