"""Asks the real libcupti about cubins, which needs no GPU.

As a program, it prints CUPTI's answers for the cubin on standard input. Each cubin needs a process
of its own, because CUPTI caches them by a checksum that two may share.
"""

import ctypes
import functools
import json
import os
import subprocess
import sys

import elf_reader

LIBCUPTI = os.environ.get("PCSAMP_LIBCUPTI", "")


class _Correlation(ctypes.Structure):
    _fields_ = [
        ("size", ctypes.c_size_t),
        ("cubin", ctypes.c_char_p),
        ("function", ctypes.c_char_p),
        ("cubin_size", ctypes.c_size_t),
        ("line", ctypes.c_uint32),
        ("offset", ctypes.c_uint64),
        ("file", ctypes.c_char_p),
        ("directory", ctypes.c_char_p),
    ]


class _Checksum(ctypes.Structure):
    _fields_ = [
        ("size", ctypes.c_size_t),
        ("cubin_size", ctypes.c_size_t),
        ("cubin", ctypes.c_char_p),
        ("checksum", ctypes.c_uint64),
    ]


@functools.cache
def obstacle():
    """Why CUPTI cannot be asked on this machine, or None."""
    if not LIBCUPTI:
        return "no libcupti; install a CUDA toolkit"
    probe = [sys.executable, "-c", "import cupti_oracle; cupti_oracle.checksum(bytes(64))"]
    if subprocess.run(probe, cwd=os.path.dirname(__file__), capture_output=True).returncode < 0:
        return "this libcupti crashes without a GPU's driver, as 13.2 does; set PCSAMP_CUDA to CUDA 13.0"
    return None


def checksum(cubin):
    query = _Checksum(ctypes.sizeof(_Checksum), len(cubin), cubin)
    status = ctypes.CDLL(LIBCUPTI).cuptiGetCubinCrc(ctypes.byref(query))
    if status != 0:
        raise AssertionError(f"cuptiGetCubinCrc returned {status}")
    return query.checksum


def positions(cubin):
    """(file, line) or None for each of elf_reader.instructions(cubin)."""
    output = subprocess.check_output([sys.executable, __file__], input=cubin)
    return [tuple(position) if position else None for position in json.loads(output)]


def without_dead_rows(cubin):
    """Moves the rows of functions that the linker dropped out of the way of all code.

    They stay at address 0, and CUPTI 13.0 reports them for the cubin's first functions.
    """
    moved = bytearray(cubin)
    for offset in elf_reader.unbound_line_addresses(cubin):
        moved[offset : offset + 8] = (1 << 30).to_bytes(8, "little")
    return bytes(moved)


def _ask(cupti, cubin, instruction):
    query = _Correlation(
        size=ctypes.sizeof(_Correlation),
        cubin=cubin,
        cubin_size=len(cubin),
        function=instruction.function.encode(),
        offset=instruction.offset,
    )
    if cupti.cuptiGetSassToSourceCorrelation(ctypes.byref(query)) != 0 or query.line == 0:
        return None
    return os.path.join(query.directory or b"", query.file).decode(), query.line


def _main():
    cupti, cubin = ctypes.CDLL(LIBCUPTI), sys.stdin.buffer.read()
    json.dump([_ask(cupti, cubin, each) for each in elf_reader.instructions(cubin)], sys.stdout)


if __name__ == "__main__":
    _main()
