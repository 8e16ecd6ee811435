"""Runs sim-job under the small profiler in injector.c."""

import json
import os
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
BUILT = Path(os.environ["PCSAMP_BUILD_DIR"]) / "tests/sim"
CUBIN = SOURCE.parent / "cubin/fixtures/basic.sm_90.cubin"
TIMEOUT = 120

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


class JobTest(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.dir = Path(directory.name)
        self.env = {
            **os.environ,
            "CUDA_INJECTION64_PATH": str(BUILT / "selftest/libinjector.so"),
            "INJECTOR_CUPTI_DIR": str(BUILT / "cupti"),
            "SIM_LEDGER": str(self.dir / "ledger.json"),
            "SIM_STATE_DIR": str(self.dir),
        }

    def job(self, *commands, **env):
        return subprocess.run(
            [BUILT / "sim-job", *commands],
            env={**self.env, **env},
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )

    def passes(self, *commands, **env):
        job = self.job(*commands, **env)
        self.assertEqual((job.returncode, job.stderr), (0, ""))
        return job.stdout

    def ledger(self, name="ledger.json"):
        return json.loads((self.dir / name).read_text())

    def copy_of_cupti(self):
        copy = self.dir / "copy"
        copy.mkdir()
        for name in ("libcupti.so.13", "libnvperf_host.so"):
            (copy / name).write_bytes((BUILT / "cupti" / name).read_bytes())
        return copy
