"""What the views' tests share."""

from made_profile import LAUNCH, UNSAMPLED, Frame, MadeProfile, kernel, pc
from product import ROOT, ProductTest

MS = 10**6
RECORDING = ROOT / "tests/scenario/fixtures/recording-1"
SCALE, GATHER = ([UNSAMPLED, kernel(name)] for name in ("void scale<2>(float*)", "gather(int)"))
ESTIMATED = {"gpu_time": "sm-estimate"}
BURST = {"gpu_pc_sampling": "serialized", "gpu_serialized": "true"}


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def tables(text):
    """Each paragraph's lines by its first, with single blanks."""
    return {rows(part)[0]: rows(part)[1:] for part in text.strip().split("\n\n")}


def training(layout="stacks", **options):
    """Two kernels and a copy, launched from two lines."""
    made = MadeProfile(**options)

    def add(line, name, stall, file, number, site=None, **values):
        leaf = [kernel(name)]
        if layout == "source" and file:
            leaf = [Frame(kernel(name), "/src/" + file, site[1] if site else number)]
            leaf += [Frame("helper", "/src/" + file, number, inlined=True)] * bool(site)
        made.add(host(line) + leaf, **values, **pc(stall, file, number, site))

    def host(line):
        return ["[nvtx:step]", Frame("main", "/app/train.py", line), LAUNCH]

    made.add(host(7) + [kernel("gather(int)")], executions=4)
    add(7, "gather(int)", "long_scoreboard", "a.cu", 33, ns=45 * MS, samples=450, not_issued=400)
    add(7, "gather(int)", "wait", "a.cu", 33, ns=5 * MS, samples=50)
    add(7, "gather(int)", "wait", "h.cuh", 6, ("a.cu", 34), ns=10 * MS, samples=100, not_issued=20)
    made.add(host(9) + [kernel("void scale<2>(float*)")], executions=10)
    add(9, "void scale<2>(float*)", "barrier", None, None, ns=30 * MS, samples=30, not_issued=3)
    made.add(host(9) + [kernel("tiny()")], ns=10 * MS, executions=1000)
    made.add(host(7) + ["[gpu:memcpy:HtoD]"], ns=150 * MS)
    made.add(host(7) + ["[gpu:memset]"], ns=50 * MS)
    return made


class ViewTest(ProductTest):
    def setUp(self):
        super().setUp()
        self.environment["PCSAMP_SOCKET"] = self.socket

    def view(self, command, made, *options, **keywords):
        made.write(self.directory / "p.gz")
        return self.ctl(command, "p.gz", *options, **keywords)

    def top(self, made, *options):
        return tables(self.view("top", made, *options).out)
