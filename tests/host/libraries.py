"""Compiles what the native tests and the benchmark load."""

import os
import shlex
import subprocess

CC = shlex.split(os.environ.get("CC", "cc"))


def output_of(*command, **options):
    # A sanitizer's runtime is preloaded for the probe alone.
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def build(path, source, *options, language="c"):
    output_of(*CC, "-shared", "-fPIC", "-o", path, *options, "-x", language, "-", input=source)
    return path


def build_crowded(path, count):
    """After `first`, function i is named f<i>, starts 32 * i bytes on, and leaves the last 8 of them bare."""
    functions = "".join(f".type f{i},%function\nf{i}:.skip 32\n.size f{i},24\n" for i in range(count))
    return build(path, ".text\n.globl first\nfirst:\n" + functions, "-nostdlib", "-Wl,-z,noexecstack", language="assembler")
