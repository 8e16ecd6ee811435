"""Writes the made-up seeds: python3 tests/fuzz/make_seeds.py PATH-OF-PCSAMP-CUBIN"""

import gzip
import pathlib
import struct
import subprocess
import sys

HERE = pathlib.Path(__file__).resolve().parent
sys.path += [str(HERE.parent / folder) for folder in ("lib", "cubin")]

import msgpack
from elf_reader import SYMBOL
from made_profile import COMMENTS, LAUNCH, UNSAMPLED, Frame, MadeProfile, kernel, pc
from synthetic import END, ROW, START, START_UNBOUND, advance, cubin, inlined, unit


def cubins(reader):
    chain = ROW + inlined(1) + advance(1, 3) + ROW + ROW + inlined(2, 2) + advance(1, 1) + ROW
    inlining = cubin(unit(START + chain + advance(2) + END, name_base=0), b"f\0g\0")
    linked = [
        unit(START + advance(at) + ROW + inlined(1) + advance(1) + ROW + advance(1) + END, name_base=0)
        for at in (0, 2)
    ]
    dead = START_UNBOUND + ROW + advance(1) + END
    plain = unit(dead + START + ROW + advance(4) + END, files=(b"a.cu", b"/b.h"), version=4, mtime=9, size=7)
    table = subprocess.run([reader, "table"], input=inlining, stdout=subprocess.PIPE, check=True).stdout
    symbol = SYMBOL.pack(1, 0x12, 0x10, 8, 0, 64)
    control = cubin(plain, name=b"k\xc2\x9b")
    return {
        "aliases.cubin": control.replace(bytes(SYMBOL.size) + symbol, 2 * symbol),
        "inlining.cubin": inlining,
        "linked.cubin": cubin(b"".join(linked), b"f\0g\0"),
        "dead-code.cubin": cubin(plain, name=b"$kernel$callee$1"),
        "inlining.table": table,
        "bad-backwards.cubin": cubin(unit(START + advance(2) + ROW + START + ROW + advance(1) + END)),
        "bad-cut.cubin": inlining[:200],
    }


def profiles():
    comments = COMMENTS + (
        "gpu: H100, 132 SMs",
        "busy: 900 ns of 1000 ns, GPU 0, pid 812, host node",
        "source: 3207 bytes, modified 17, hotspots.cu",
        "anomaly: samples were dropped",
        "health: 1 anomaly",
        *(f"coverage: pid {n} was attached for {n}0% and sampled for 5%" for n in range(1, 6)),
    )
    scale = [LAUNCH, kernel("void ns::scale<float, (int)2>(float*, int)")]
    lines = MadeProfile(comments).add(scale, executions=4)
    lines.add(scale, ns=900, samples=90, not_issued=30, **pc("barrier", "hotspots.cu", 7))
    lines.add(scale, ns=500, samples=50, **pc("wait", "scramble.cuh", 3, ("hotspots.cu", 40), 0x20))
    lines.add([UNSAMPLED, kernel("ns::scale<int>()")], ns=100, samples=10, **pc("long_scoreboard"))

    package = "/venv/site-packages/torch"
    python = [Frame("[nvtx:step]"), Frame("main", "/app/train.py", 4), Frame("call", package + "/nn.py", 9)]
    native = Frame("launch(int)", module="/app/job", build_id="ab12", address=16, system_name="_Z6launchi")
    node = Frame("torch::autograd::generated::MmBackward0::apply(V&&)", module=package + "/libtorch.so")
    hosts = MadeProfile().add([*python, native, LAUNCH, kernel("scale")], ns=700, samples=7, **pc("wait"))
    hosts.add(["[truncated]", node, LAUNCH, kernel("gemm")], ns=300, executions=2)
    hosts.add([*python, LAUNCH, "[gpu:memcpy:HtoD]"], ns=50, executions=1)
    hosts.add([UNSAMPLED, "[gpu:memset]"], ns=5, executions=1, pid="9")

    device = [LAUNCH, Frame(kernel("scale"), "hotspots.cu", 9), Frame("mix", "scramble.cuh", 3, inlined=True)]
    mixed = MadeProfile(COMMENTS[:1], gpu_pc_sampling="serialized", gpu_serialized="true")
    mixed.add(device, ns=80, samples=8, executions=1, **pc("selected", "scramble.cuh", 3))
    mixed.add(["[gpu:kernel unknown]"], ns=40, samples=4, gpu_serialized="false", **pc("wait"))
    mixed.add(device, ns=9, samples=9, gpu_time="sm-estimate", gpu_pc_sampling="continuous", **pc("wait"))
    mixed.add([kernel("caf\u00e9;</script>\x1b[2J")], ns=2**62, gpu_serialized="unknown")
    return {
        "lines.pb": lines.encode(),
        "hosts.pb": hosts.encode(),
        "mixed.pb": mixed.encode(),
        "empty.pb.gz": gzip.compress(MadeProfile().encode(), mtime=0),
        "bad-no-stack.pb": MadeProfile().add([], ns=1).encode(),
        "bad-types.pb": MadeProfile(types=("cpu/nanoseconds",)).add(["main"], 1).encode(),
    }


def frame(*fields):
    body = msgpack.packb(fields)
    return struct.pack(">I", len(body)) + body


def recording(*pieces, later_fields=()):
    start = frame(50, "", "continuous", "", False, False, 18, 0, 0, ["team=ml"], "", False, 0, 0, *later_fields)
    return b"pcsamp-recording" + frame(100, 1) + start + b"".join(pieces) + frame(101, 10**18, 10**9)


def recordings():
    hello = frame(1, 1, 1, "0.1.0", 812, "job", "node", "", "a=b", "old-token", True, 10**18, 5, 2)
    name = frame(20, 1, 1, "scale")
    pieces = [frame(72, 1, hello + name), frame(72, 2, hello), frame(99), frame(72, 2, name), frame(72, 1, b"")]
    selector = (2000, 60000, 0, 0, [7, 8], -1, "py*", "/job")
    return {
        "two-streams": recording(*pieces),
        "selector": recording(frame(72, 1, hello), later_fields=selector),
        "bad-checksum.gz": gzip.compress(recording(*pieces), mtime=0)[:-8] + bytes(8),
        "bad-client-hello": recording(frame(72, 1, frame(1, 1, 2, "0.1.0"))),
        "bad-array-of-2-to-the-28": recording(b"\0\0\0\x06\xdd\x10\0\0\0\x48"),
    }


if __name__ == "__main__":
    for target, seeds in {"cubin": cubins(sys.argv[1]), "profile": profiles(), "recording": recordings()}.items():
        for name, data in seeds.items():
            (HERE / "seeds" / target / name).write_bytes(data)
