"""The measurements of tests/host/bench. Walks are medians of the thread's CPU time, with warm caches."""

import ctypes
import marshal
import random
import statistics
import subprocess
import sys
import tempfile
import time

import libraries
import probe
import pythons

DEPTH = 30
TARGET_US = 1
# By title, the lines of each function and whether it comes from a .pyc file.
STACKS = {"3 lines": (3, True), "10 lines": (10, True), "100 lines": (100, True), "100, compiled": (100, False)}


def median_us(timer, rounds):
    return statistics.median(timer() for _ in range(rounds)) / 1000


def python_walk_us(lines, from_pyc, calls=15):
    """Through distinct functions, each from its own file. A .pyc file gives them no cached hashes."""
    body = "    x = len(str(x)) + abs(x)\n" * (lines - 1)
    call = lambda: probe.released.probe_time_python(DEPTH + 1, 20_000)
    for i in range(DEPTH):
        source = f"class TransformerBlock{i}:\n  def forward(x=0):\n{body}    return call()"
        file = f"/home/someone/project/.venv/lib/python3/site-packages/package/models/layer_{i}.py"
        scope = {"call": call}
        code = compile(source, file, "exec")
        exec(marshal.loads(marshal.dumps(code)) if from_pyc else code, scope)
        call = scope[f"TransformerBlock{i}"].forward
    return median_us(call, calls)


def native_walk_us(folder):
    source = "static double f0(double (*t)(long, int)) { return t(%d, 2000); }\n" % DEPTH
    source += "".join(f"double f{i + 1}(double (*t)(long, int)) {{ return f{i}(t); }}\n" for i in range(DEPTH))
    outermost = ctypes.CDLL(libraries.build(folder + "/deep.so", source))[f"f{DEPTH}"]
    outermost.restype = ctypes.c_double
    return median_us(lambda: outermost(probe.released.probe_time_native), 15)


def print_lookups(folder, symbols=500_000, count=5000):
    first = ctypes.cast(ctypes.CDLL(libraries.build_crowded(folder + "/crowded.so", symbols)).first, ctypes.c_void_p).value
    addresses, place = [first + 32 * random.randrange(symbols) + 1 for _ in range(count)], probe.Place()
    start = time.perf_counter()
    named = sum(probe.released.probe_describe(address, place) and place.function != b"" for address in addresses)
    print(f"{named} names among {symbols} symbols, with indexing: {(time.perf_counter() - start) * 1000:.0f} ms,",
          f"{probe.released.probe_allocated_bytes() / 2**20:.1f} MiB")


def print_row(title, cells):
    print(f"{title:>6}", *(f"{cell:>15}" for cell in cells), flush=True)


def main():
    with open("/proc/cpuinfo") as lines:
        print(next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), "Unknown CPU"))
    print(f"Python walk at depth {DEPTH} with its look-up, in µs:")
    print_row("", [*STACKS, "100, first call"])
    missed = []
    for version in pythons.SUPPORTED:
        if not pythons.find(version):
            missed.append(f"{version} (missing; run packaging/install-pythons)")
            continue
        row = subprocess.run([pythons.find(version)[0], __file__, "python"], check=True, stdout=subprocess.PIPE).stdout
        *warm, first = map(float, row.split())
        print_row(version, [f"{cost:.2f}" for cost in (*warm, first)])
        missed += [f"{version} ({title})" for title, cost in zip(STACKS, warm) if not cost <= TARGET_US]
    with tempfile.TemporaryDirectory() as folder:
        kind = ["absent", "lock-free", "locking"][probe.released.probe_prepare()]
        print(f"Native walk at depth {DEPTH}, unwinder {kind}: {native_walk_us(folder):.1f} µs")
        print_lookups(folder)
    if missed:
        sys.exit(f"Not within {TARGET_US} µs: {', '.join(missed)}")


if sys.argv[1:] == ["python"]:
    probe.find()
    print(*(python_walk_us(*stack) for stack in STACKS.values()), python_walk_us(100, True, calls=1))
else:
    main()
