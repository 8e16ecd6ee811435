"""Python frames, on each interpreter that is there."""

import os
import pathlib
import subprocess
import tempfile
import unittest

import libraries
import probe
import pythons
import tap
from product import PATIENCE, ROOT

HERE = ROOT / "tests/host"
PRINT_FINDING = "import probe; print(*probe.find(), probe.held.probe_frames((probe.Frame * 1)(), 1))"


class HostTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = pathlib.Path(directory.name)

    def output_of(self, *command, **env):
        env = {**os.environ, "PYTHONPATH": str(HERE), **env}
        result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)
        self.assertEqual(result.returncode, 0, f"{command}\n{result.stderr}")
        return result.stdout

    def setting(self, python, expression):
        return self.output_of(python, "-Ic", f"import sys; from sysconfig import *; print({expression})").strip()


class Supported:
    def each(self):
        return pythons.require(self, self.version)

    def test_frames_are_the_interpreters_own(self):
        for python in self.each():
            self.output_of(python, HERE / "cases/frames.py")

    def test_another_thread_reads_true_frames_while_they_change(self):
        for python in self.each():
            self.output_of(python, HERE / "cases/snapshots.py", self.directory / "snapshots")

    def test_no_thread_has_frames_once_finalization_begins(self):
        # A restless thread may read one word of its freed state, which a sanitizer would report.
        for restless in "0" if "LD_PRELOAD" in os.environ else "01":
            for python in self.each():
                self.assertEqual(self.output_of(python, HERE / "cases/finalization.py", restless), "4 1\n0 0\n0 0\n")

    def test_a_walk_outlasts_finalization_wherever_it_stalls(self):
        for python in self.each():
            # This allocator overwrites what it frees.
            for check in range(1, 120) if self.version == "3.14t" and "LD_PRELOAD" not in os.environ else [2]:
                self.assertRegex(self.output_of(python, HERE / "cases/stalled.py", str(check), PYTHONMALLOC="debug"), "^[04]\n$")

    def test_the_layout_is_that_of_the_headers(self):
        folders = [self.setting(python, "get_path('include')") for python in self.each()]
        folders = [folder for folder in folders if os.path.exists(folder + "/Python.h")]
        for folder in folders or self.skipTest(f"no headers of Python {self.version}"):
            sources = HERE / "cases/layout.c", ROOT / "inject/stack/python/layouts.c"
            libraries.output_of(*libraries.CC, "-w", f"-I{ROOT}", f"-I{folder}", f"-I{folder}/internal/mimalloc", "-o", self.directory / "check", *sources)
            self.assertEqual(self.output_of(self.directory / "check"), f"checked {self.version}\n")

    def embedded(self, *programs):
        for python in self.each():
            home, folder = self.setting(python, "sys.base_prefix, get_config_var('LIBDIR'), sep='\\n'").splitlines()
            library = f"{folder}/libpython{self.version}.so.1.0"
            if os.path.exists(library):
                return self.output_of(probe.FOLDER + "/embedder", library, probe.PATH, *programs, PYTHONHOME=home)
        self.skipTest(f"no libpython{self.version}")

    def test_a_local_library_through_two_lives_and_dlclose(self):
        program = "import sys\ndef f():\n sys.audit('!')\nf()"
        self.assertEqual(self.embedded(program, program), "(0)\n" + "f:3 <module>:4 (2)\n(0)\n" * 2 + "(0)\n")

    def test_compiled_code_does_not_pass_for_that_of_an_earlier_life(self):
        programs = [f"import sys\nexec(compile('def f(): sys.audit(\"#\")', 'job{life}.py', 'exec'))\nf()" for life in range(8)]
        self.assertEqual(len({line for line in self.embedded(*programs).splitlines() if line.startswith("key")}), 8)


for version in pythons.SUPPORTED:
    # AddressSanitizer sees none of a free-threaded build's objects, which never come from malloc.
    if version.endswith("t") and "LD_PRELOAD" in os.environ:
        continue
    name = "Python" + version.replace(".", "_")
    globals()[name] = type(name, (Supported, HostTest), {"version": version})


class Unknown(HostTest):
    def assertRefused(self, output, what):
        self.assertRegex(output, rf"^{probe.UNKNOWN} the job runs {what}; frames are read from .* 0\n$")

    def test_an_older_version(self):
        for python in pythons.require(self, "3.9"):
            self.assertRefused(self.output_of(python, "-c", PRINT_FINDING), "Python 3.9")

    def test_stand_ins_for_interpreters_that_are_not_at_hand(self):
        def cpython(version, code_size=0, more=""):
            names = "Py_IsInitialized PyGILState_GetThisThreadState PyInterpreterState_GetID Py_IsFinalizing _Py_IsFinalizing"
            functions = "".join(f"int {name}(void) {{ return 0; }}" for name in names.split())
            return f"{functions} long Py_Version = {version}, PyCode_Type[7] = {{[4] = {code_size}, [6] = {code_size}}}; {more}"

        for source, what in [
            ("int PyPy_IsInitialized;", "PyPy"),
            ("int Py_IsInitialized(void) { return 1; }", "a Python older than 3.8"),
            (cpython(0x031000F0), "Python 3.16"),
            (cpython(0x030F00F0, 208, "int _Py_DecRefShared;"), "a free-threaded build of Python 3.15"),
            (cpython(0x040C00F0, 192), "Python 4.12"),
            (cpython(0x030E00C2, 208), "a pre-release of Python 3.14"),
            (cpython(0x030C00F0, 192, "int _Py_NegativeRefcount;"), "a debug build of Python 3.12"),
            (cpython(0x030C00F0, 208), "a modified build of Python 3.12"),
            (cpython(0x030D00F0, 200, 'char _PyRuntime[999] = "xdebugpy";'), "a modified build of Python 3.13"),
            (cpython(0x030E00F0, 232, 'int _Py_DecRefShared; char _PyRuntime[999] = "xdebugpy";'), "a modified build of Python 3.14"),
        ]:
            library = libraries.build(self.directory / "stand-in.so", source)
            preload = f"{os.environ.get('LD_PRELOAD', '')} {library}"
            output = self.output_of(probe.FOLDER + "/program-pie", LD_PRELOAD=preload)
            self.assertRefused(output.splitlines(keepends=True)[0], what)

    def test_no_python_at_all(self):
        self.assertEqual(self.output_of(probe.FOLDER + "/program-pie").splitlines()[0], f"{probe.ABSENT}  0")


tap.main()
