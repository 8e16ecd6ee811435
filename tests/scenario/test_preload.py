"""The gate is preloaded into every program below a job, and none of them notices."""

import re
import shutil
import subprocess

import tap
from product import GATE, JOB_PYTHON, MACHINE, PCSAMPCTL, ROOT, not_emulated
from simulated import SIM_JOB, SimulatedTest

SHARED = "-shared", "-fPIC"
FIRST_GLIBC = "GLIBC_2.17" if MACHINE == "aarch64" else "GLIBC_2.2.5"
HEADERS = "#define _GNU_SOURCE\n" + "".join(f"#include <{name}.h>\n" for name in ("dlfcn", "execinfo", "stdio", "stdlib", "string"))
# What no function of the real driver exceeds: floats, a struct by value, and nine words on the stack.
DRIVER = HEADERS + """
    struct handle { long words[8]; };
    int cuParamSetf(long a, float x, double y) { return printf("%ld %g %g\\n", a, x, y); }
    int cuIpcOpenMemHandle_v2(long a, struct handle h, long b) { return printf("%ld %ld %ld %ld\\n", a, h.words[0], h.words[7], b); }
    int cuTensorMapEncodeIm2col(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l, long m, long n, long o)
    { return printf("%ld\\n", a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k + 12 * l + 13 * m + 14 * n + 15 * o); }
    int cuCtxSynchronize(void (*waiting)(void)) { waiting(); return 0; }
    int cuInit(unsigned flags)
    {
        void *frames[16];
        Dl_info caller;
        for (int i = 0, count = backtrace(frames, 16); i < count; i++)
            if (dladdr(frames[i], &caller) && caller.dli_sname && !strcmp(caller.dli_sname, "main"))
                puts("under main");
        return 100 + flags;
    }
"""


class Preload(SimulatedTest):
    def program(self, source, *options):
        return self.compiled("program", HEADERS + source, "-w", "-rdynamic", f"-Wl,-rpath,{self.directory}", *options)

    def driver(self):
        return self.compiled("libcuda.so.1", DRIVER, *SHARED, "-Wl,-soname,libcuda.so.1")

    def assertUndisturbed(self, *command, others=""):
        """Returns the output, which is the same with the gate before or after the `others`."""
        plain = self.execute(*command, env={"LD_PRELOAD": others})
        for preload in f"{GATE} {others}", f"{others} {GATE}":
            gated = self.execute(*command, env={"LD_PRELOAD": preload})
            self.assertEqual((gated.out, gated.err), (plain.out, plain.err))
        return plain.out

    def test_it_asks_for_no_symbol_version_and_runs_no_code_at_load(self):
        dynamic = subprocess.run(["readelf", "--dynamic", GATE], capture_output=True, text=True, check=True).stdout
        self.assertEqual(re.findall(r"\(NEEDED\).*\[(.*)]", dynamic), ["libdl.so.2"])
        self.assertNotRegex(dynamic, "VERNEED|INIT")

    if MACHINE == "aarch64":

        def test_its_branches_are_guarded_where_the_compilers_are(self):
            compiled = self.compiled("compiled.o", "void f(void) {}", "-c")
            self.assertEqual(*("AArch64 feature: BTI" in self.execute("readelf", "--notes", path).out for path in (GATE, compiled)))

    def test_shells_and_python(self):
        self.assertEqual(self.assertUndisturbed("bash", "-c", "echo $(id -un) | tr a-z A-Z").lower(), self.execute("id", "-un").out.lower())
        script = "import ctypes, hashlib, sqlite3; print(hasattr(ctypes.CDLL(None), 'cuInit'), ctypes.CDLL('libm.so.6').ilogb(ctypes.c_double(8)))"
        self.assertEqual(self.assertUndisturbed(JOB_PYTHON, "-c", script), "False 3\n")

    def test_a_program_built_with_musl(self):
        if not shutil.which("musl-gcc"):
            self.skipTest("musl-gcc is not installed")
        (self.directory / "musl.c").write_text(HEADERS.replace("#include <execinfo.h>", "") + 'int main() { printf("%d", !!dlsym(dlopen(0, RTLD_NOW), "puts")); }')
        self.execute("musl-gcc", "musl.c", "-o", "musl")
        self.assertEqual(self.assertUndisturbed("./musl"), "1")

    def test_a_process_without_a_driver_is_shown_none(self):
        program = self.program("""int main() {
            void *handles[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(0, RTLD_NOW)};
            for (int i = 0; i < 3; i++) {
                printf("%p ", dlsym(handles[i], "cuInit"));
                puts(dlerror());
            }
        }""")
        self.assertRegex(self.assertUndisturbed(program), r"^(\(nil\) .*program: undefined symbol: cuInit\n){3}$")

    def test_the_loader_still_sees_its_true_caller(self):
        (self.directory / "private").mkdir()
        self.compiled("private/libinner.so", "int inner(void) { return 7; }", *SHARED)
        outer = self.compiled("outer.so", HEADERS + """
            int own(void) { return 3; }
            int outer(void) {
                int (*inner)(void) = dlsym(dlopen("libinner.so", RTLD_NOW), "inner"), (*local)(void) = dlsym(RTLD_DEFAULT, "own");
                return inner() * local();
            }""", *SHARED, "-Wl,-rpath,$ORIGIN/private")
        other = self.compiled("other.so", HEADERS + 'int puts(const char *s) { printf("other "); return ((int (*)(const char *))dlsym(RTLD_NEXT, "puts"))(s); }', *SHARED)
        program = self.program(f'int main() {{ puts(((int (*)(void))dlsym(dlopen("{outer}", RTLD_NOW), "outer"))() == 21 ? "right" : "wrong"); }}')
        self.assertEqual(self.assertUndisturbed(program, others=other), "other right\n")

    def test_arguments_results_and_backtraces_pass_through(self):
        calls = """
            struct handle { long words[8]; };
            int cuParamSetf(long, float, double), cuIpcOpenMemHandle_v2(long, struct handle, long), cuInit(unsigned);
            int cuTensorMapEncodeIm2col(long, long, long, long, long, long, long, long, long, long, long, long, long, long, long);
            int main() {
                for (int i = 0; i < 2; i++) {
                    FIND(cuParamSetf)(1, 2.5f, -3.25);
                    FIND(cuIpcOpenMemHandle_v2)(4, (struct handle){{5, [7] = 6}}, 7);
                    FIND(cuTensorMapEncodeIm2col)(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
                    printf("%d\\n", FIND(cuInit)(i));
                }
            }"""
        expected = "".join(f"1 2.5 -3.25\n4 5 6 7\n1240\nunder main\n{100 + i}\n" for i in range(2))
        driver = self.driver()
        self.assertEqual(self.assertUndisturbed(self.program("#define FIND(f) f\n" + calls, driver)), expected)
        looked_up = '#define FIND(f) ((__typeof__(&f))dlsym(dlopen("libcuda.so.1", RTLD_NOW), #f))\n'
        self.assertEqual(self.assertUndisturbed(self.program(looked_up + calls)), expected)

    def test_arguments_and_backtraces_survive_the_hooks_and_the_quick_way_past_them(self):
        # On aarch64 a long double fills a vector register, and a register tells where a large result goes.
        types = "typedef struct { long words[3]; } large; typedef " + ("long double" if MACHINE == "aarch64" else "double") + " real;"
        parameters = ", ".join([*(f"real r{i}" for i in range(8)), *(f"long n{i}" for i in range(16))])
        wrong = " + ".join([*(f"(r{i} != (real){i + 1} / 11)" for i in range(8)), *(f"(n{i} != {i - 99})" for i in range(16))])
        arguments = ", ".join([*(f"(real){i + 1} / 11" for i in range(8)), *(f"{i - 99}" for i in range(16))])
        more = f"{types} large cuCtxGetId({parameters}) {{ return (large){{{{{wrong}, cuInit(0), 7}}}}; }}"
        driver = self.compiled("libcuda.so.1", DRIVER + more, *SHARED, "-Wl,-soname,libcuda.so.1,-Bsymbolic")
        program = self.program(f"""#include "inject/gate/port.h"
            {types} large cuCtxGetId({parameters});
            large scramble({parameters}) {{ return (large){{0}}; }}
            int hooked;
            void enter(struct gate_call *call) {{ hooked++, call->entry->unwatched = true, scramble({", ".join("0" * 24)}); }}
            void leave(struct gate_call *call) {{}}
            int main() {{
                struct gate_port *port = dlsym(RTLD_DEFAULT, GATE_PORT_NAME);
                port->hooks = &(struct gate_hooks){{enter, leave}};
                for (int i = 0; i < 4; i++) {{
                    port->hooks_all = i == 2;
                    large result = cuCtxGetId({arguments});
                    printf("%ld %ld %ld %d %d\\n", result.words[0], result.words[1], result.words[2], hooked, port->has_unhooked_calls());
                }}
            }}""", f"-I{ROOT}", driver)
        expected = "".join(f"under main\n0 100 7 {hooked} 0\n" for hooked in (1, 1, 2, 2))
        self.assertEqual(self.execute(program, env={"LD_PRELOAD": GATE}).out, expected)

    def test_a_job_that_is_never_attached_takes_the_quick_way(self):
        """That has the smaller frame."""
        injecting = """
            int cuDeviceGet(void)
            { return ((int (*)(void))dlsym(dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW), "InitializeInjection"))(); }"""
        driver = self.compiled("libcuda.so.1", DRIVER + injecting, *SHARED, "-Wl,-soname,libcuda.so.1")
        program = self.program("""
            int cuDeviceGet(void), cuCtxSynchronize(void (*)(void));
            void tell_frame(void) { printf("%p\\n", __builtin_frame_address(0)); }
            int main() { cuDeviceGet(), cuCtxSynchronize(tell_frame), cuCtxSynchronize(tell_frame); }""", driver)
        first, second = (int(frame, 16) for frame in self.finish(self.injected(program, env={"PCSAMP_ATTACH": "never"})).out.split())
        self.assertGreater(second, first)

    def test_a_functions_first_call_does_not_use_the_loader(self):
        plugin = self.compiled("plugin.so", """#include <pthread.h>
            int cuParamSetf(long, float, double);
            static void *call(void *unused) { cuParamSetf(1, 2, 3); return unused; }
            __attribute__((constructor)) static void begin(void) { pthread_t thread; pthread_create(&thread, 0, call, 0); pthread_join(thread, 0); }""", *SHARED, self.driver())
        for first in "cuInit(0)", 'dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit")':
            program = self.program(f"""int cuInit(unsigned), cuCtxSynchronize(void *);
                int main() {{ {first}; dlopen("absent.so", RTLD_NOW); cuCtxSynchronize(rand); puts(dlerror()); dlopen("{plugin}", RTLD_NOW); }}""", self.driver())
            self.assertRegex(self.assertUndisturbed(program), "absent.so: .*\n1 2 3\n$")

    def test_a_thread_that_is_cancelled_in_the_driver_has_left_it(self):
        program = self.program("""#include <pthread.h>
            #include "inject/gate/port.h"
            int cuCtxSynchronize(void *), inside;
            void enter(struct gate_call *call) { inside++; }
            void leave(struct gate_call *call) { inside--, call->entry->unwatched = true; }
            void cancel(void) { pthread_cancel(pthread_self()); pthread_testcancel(); }
            void nest(void) { cuCtxSynchronize(cancel); }
            void *run(void *calls) { for (long i = 1; i < (long)calls; i++) cuCtxSynchronize(rand); cuCtxSynchronize(nest); return 0; }
            int main() {
                struct gate_port *port = dlsym(RTLD_DEFAULT, GATE_PORT_NAME);
                /* With no hooks, through them, and past them. */
                for (long calls = 0; calls < 3; calls++) {
                    static struct gate_hooks hooks = {enter, leave};
                    pthread_t thread;
                    void *result;
                    port->hooks = calls ? &hooks : 0;
                    pthread_create(&thread, 0, run, (void *)calls);
                    pthread_join(thread, &result);
                    printf("%d%d%d ", result == PTHREAD_CANCELED, inside, port->has_unhooked_calls());
                }
            }""", f"-I{ROOT}", self.driver())
        self.assertEqual(self.execute(program, env={"LD_PRELOAD": GATE}).out, "100 " * 3)

    def test_a_library_that_asks_for_no_version_of_dlsym_gets_a_stub_too(self):
        """As do Python's wheels that are not linked with libdl."""
        wheel = self.compiled("wheel.so", HEADERS + 'void *find(void) { return dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit"); }', *SHARED, "-nostdlib")
        program = self.program("void *find(void); int main() { Dl_info found; dladdr(find(), &found); puts(found.dli_fname); }", wheel, "-Wl,--no-as-needed", self.driver())
        self.assertEqual(self.execute(program, env={"LD_PRELOAD": GATE}).out, f"{GATE}\n")

    def test_another_library_that_stands_in_front_of_the_driver(self):
        sharing = self.compiled("sharing.so", HEADERS + """
            static void *real_dlsym(void *handle, const char *name) { return ((void *(*)(void *, const char *))dlvsym(RTLD_NEXT, "dlsym", VERSION))(handle, name); }
            int cuInit(unsigned flags) { return 1000 + ((int (*)(unsigned))real_dlsym(RTLD_NEXT, "cuInit"))(flags); }
            static int hook(unsigned flags) { return 2000 + flags; }
            void *dlsym(void *handle, const char *name) { return strcmp(name, "cuInit") ? real_dlsym(handle, name) : hook; }""", *SHARED, f'-DVERSION="{FIRST_GLIBC}"')
        program = self.program("""int cuInit(unsigned);
            int main() { printf("%d %d\\n", cuInit(1), ((int (*)(unsigned))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit"))(2)); }""", self.driver())
        self.assertEqual(self.assertUndisturbed(program, others=sharing), "under main\n1101 2002\n")

    @not_emulated("has no ptrace, which the sanitizer's search for leaks needs")
    def test_a_program_built_with_addresssanitizer(self):
        del self.environment["ASAN_OPTIONS"]
        main = 'int main() { free(malloc(1)); puts(dlsym(RTLD_DEFAULT, "malloc") ? "ran" : ""); }'
        self.assertEqual(self.assertUndisturbed(self.program(main, "-fsanitize=address")), "ran\n")
        own_defaults = 'const char *__asan_default_options(void) { return "protect_shadow_gap=0"; }'
        self.assertEqual(self.profile((), self.program(own_defaults + main, "-fsanitize=address")).out, "ran\n")

    def test_run_and_env_keep_what_is_there_and_add_the_gate_once(self):
        other = self.compiled("other.so", "", *SHARED)
        given = {"LD_PRELOAD": f"{other} {GATE}", "ASAN_OPTIONS": "detect_leaks=0"}
        show = 'echo "$LD_PRELOAD $ASAN_OPTIONS"'
        expected = f"{GATE.resolve()}:{other} verify_asan_link_order=0:detect_leaks=0\n"
        self.assertEqual(self.profile((), "sh", "-c", show, env=given).out, expected)
        self.assertEqual(self.execute("sh", "-c", f'eval "$("$0" env)"; eval "$("$0" env)"; {show}', PCSAMPCTL, env=given).out, expected)

    def test_a_folder_that_ld_preload_cannot_name(self):
        moved = self.directory / "with blank"
        for part in "client/pcsampctl", "daemon/pcsampd", "daemon/cubin/pcsamp-cubin", "inject/libpcsamp.so", "inject/gate/libpcsamp-gate.so":
            (moved / part).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PCSAMPCTL.parents[1] / part, moved / part)
        run = self.execute(moved / "client/pcsampctl", "run", SIM_JOB, "context 0", "launch - k")
        self.assertRegex(run.err, "only as it starts: LD_PRELOAD cannot name .*move pcsampd")
        self.assertMatchesLedger(self.read_profile(run))
        self.assertNotIn("LD_PRELOAD", self.execute(moved / "client/pcsampctl", "env").out)


if __name__ == "__main__":
    tap.main()
