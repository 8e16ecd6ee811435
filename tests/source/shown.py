"""What the tests of annotate and html share."""

import os
import re

from made_profile import COMMENTS, LAUNCH, MadeProfile, kernel, pc
from pprof import Frame
from product import ProductTest

MARKUP = '</script><img src=x onerror="document.title=1"><!--'
HOSTILE = MARKUP + "\x1b[2J\u2028\u202e"
HOSTILE_SHOWN = MARKUP + r"\x1b[2J\xe2\x80\xa8\xe2\x80\xae"


def gpu(period_log2):
    return f"gpu: H100, 132 SMs at up to 1980 MHz, sampled every 2^{period_log2} cycles"


def made(*comments, **labels):
    return MadeProfile([*COMMENTS, *comments], **labels)


def add(profile, samples, stall="wait", *place, name="k", host=(), ns=None, labels=(), **more):
    """Adds PC samples of a microsecond each."""
    ns = 1000 * samples if ns is None else ns
    return profile.add([*host, LAUNCH, kernel(name)], ns, samples, **{**pc(stall, *place, **more), **dict(labels)})


def numbered(count):
    return "".join(f"line {number}\n" for number in range(1, count + 1))


def prose(text):
    """With wrapped paragraphs on one line each."""
    return re.sub(r"\n {4}(?=[^ \d])", " ", text)


class ViewTest(ProductTest):
    def source(self, path, text, mtime=None):
        path = self.directory / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        if mtime:
            os.utime(path, (mtime, mtime))

    def view(self, command, profile, *options, **keywords):
        profile.write(self.directory / "p.pb.gz")
        return self.ctl(command, "p.pb.gz", *options, **keywords)

    def annotate(self, profile, *options):
        """What follows the preamble."""
        return self.view("annotate", profile, *options).out.split("\n\n", 1)[1]

    def hostile(self):
        """A profile and a source with HOSTILE in every place that holds text."""
        name = HOSTILE.replace("/", "") + ".cu"
        self.source(f"{HOSTILE.replace('/', '')}/{name}", f"a {HOSTILE}\n")
        profile = made(*(f"{kind}: {HOSTILE}" for kind in ("tier", "anomaly", "health")), tag=HOSTILE)
        profile.comments.append(f"busy: 1 ns of 2 ns, GPU 0, pid 1, host {HOSTILE}")
        host = [f"[nvtx:{HOSTILE}]", Frame(HOSTILE, HOSTILE, 1), Frame(HOSTILE, module=HOSTILE)]
        common = {"name": HOSTILE, "host": host}
        add(profile, 3000, HOSTILE, name, 1, labels={"gpu_module": HOSTILE}, **common)
        return add(profile, 1000, "__proto__", labels={"gpu_src_status": HOSTILE, "gpu_pc": HOSTILE}, **common)
