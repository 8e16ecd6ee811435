"""Causes that are planted in a real Python job on the simulator. tests/bench compares their times with the job's clock."""

import pathlib

import tap
from product import not_emulated
from simulated import SIM_SCRIPT, SimulatedTest

JOB = pathlib.Path(__file__).resolve().with_name("idle_job.py")


class Planted(SimulatedTest):
    def assertBlamed(self, planted, *causes, version="3.12", env=()):
        """A loaded machine adds time anywhere, and makes a running thread wait. So only this line's causes are compared."""
        profile = self.profile((), self.python_job(version), JOB, SIM_SCRIPT, planted, env=env)
        line = int(profile.out.split()[0])
        sums = {}
        for sample, frames in zip(profile.idle, profile.idle_frames):
            if (str(JOB), line) in [(frame.file, frame.line) for frame in frames] and "[inferred]" not in sample.stack:
                sums[sample.stack[-1]] = sums.get(sample.stack[-1], 0) + sample.idle
        self.assertTrue(sums.get(f"[gpu:idle:{causes[0]}]"), sums)
        self.assertIn(max(sums, key=sums.get), [f"[gpu:idle:{cause}]" for cause in causes], sums)
        self.assertEqual(profile.anomalies, [])
        self.assertRegex(self.ctl("top", "gpu.pb.gz", "--by", "idle").out, rf"idle_job.py:{line} in")
        return profile

    def test_a_slow_loader_on_each_python(self):
        for version in "3.10", "3.11", "3.12", "3.13", "3.14":
            profile = self.assertBlamed("loader", "input", version=version)
        self.assertRegex(profile.err, r"working time, \d+% of it idle.*\n1\. The GPU is idle: waiting for input .*\n +Where: \S+\.py:\d+ ")

    def test_a_slow_loader_on_3_15(self):
        self.assertBlamed("loader", "input", version="3.15")

    def test_a_slow_loader_without_a_gil(self):
        self.assertBlamed("loader", "input", version="3.14t")

    def test_a_sleep_beside_a_thread_of_the_loader_that_only_pins_memory(self):
        self.assertEqual(self.assertBlamed("sleep", "blocked").idle.under("[gpu:idle:input]"), [])

    def test_python_work_between_steps(self):
        self.assertBlamed("python", "host-code", "blocked")

    def test_item_in_the_loop(self):
        profile = self.assertBlamed("item", "after-sync", "launch-bound", "blocked")
        self.assertEqual((profile.idle.total("syncs"), bool(profile.idle.under("[gpu:sync:copy]"))), (10000, True))

    def test_pageable_copies(self):
        profile = self.assertBlamed("pageable", "after-sync", "launch-bound", "blocked")
        self.assertEqual(profile.idle.under("[gpu:sync:copy]").total("syncs"), 10000)

    def test_tiny_kernels(self):
        self.assertBlamed("tiny", "launch-bound", "blocked")

    def test_a_recompilation_is_also_a_slow_step_and_shows_nothing_of_the_compiler(self):
        profile = self.assertBlamed("recompile", "compiling")
        self.assertEqual(profile.idle.under("inner"), [])
        self.assertRegex(self.ctl("top", "gpu.pb.gz", "--by", "step").out, r"(?s)Step 16 took .*idle, compiling, at scenario/idle_job.py")

    def test_allocation(self):
        self.assertBlamed("allocate", "allocating")

    def test_garbage_collection(self):
        for version in "3.10", "3.14":
            self.assertBlamed("garbage", "garbage-collection", version=version)

    def test_where_the_kernel_refuses_the_read_the_job_runs_on_and_health_says_so(self):
        refuses = self.compiled("refuses.so", "#include <errno.h>\nlong process_vm_readv(void) { errno = EPERM; return -1; }", "-shared", "-fPIC")
        profile = self.profile((), self.python_job(), JOB, SIM_SCRIPT, "loader", env={"LD_PRELOAD": refuses})
        self.assertTrue(profile.idle.under("[gpu:idle:blocked]").under("[inferred]"))
        self.assertEqual(profile.idle.under("fetch"), [])
        self.assertIn("cannot be read, with process_vm_readv or from /proc: Operation not permitted", self.ctl("top", "gpu.pb.gz", "--by", "idle").out)
        self.assertEqual(self.counters("gpu.pb.gz")["idle_unsampled"], 1)

    def test_samples_that_are_everywhere_leave_the_launches_their_frames(self):
        script = (
            "import ctypes, sys, time\n"
            "command = ctypes.CDLL(sys.argv[1]).sim_command\n"
            "command(b'context 0'); command(b'launch - first')\n"
            "for n in range(400):\n"
            " exec(compile('def f(depth): f(depth - 1) if depth else time.sleep(0.012)\\nf(180)', f'{n}.py', 'exec'))\n"
            "command(b'launch - last')\n"
        )
        profile = self.profile((), self.python_job(), "-c", script, SIM_SCRIPT)
        self.assertGreater(self.counters("gpu.pb.gz")["idle_stacks_cut"], 0)
        self.assertEqual((profile.anomalies, profile.of_kernel("last")[0].stack[0]), ([], "<module>"))

    def test_spans_that_find_no_memory_are_counted(self):
        refuses = "#include <stddef.h>\nvoid *__libc_malloc(size_t);\nvoid *malloc(size_t size) { return size > 20480 && size < 21000 ? NULL : __libc_malloc(size); }"
        profile = self.simulate("context 0", "launch - k", "sync", options=(), env={"LD_PRELOAD": self.compiled("refuses.so", refuses, "-shared", "-fPIC")})
        self.assertOneAnomaly(profile, "synchronizations, NVTX ranges and samples")

    @not_emulated("refuses seccomp filters")
    def test_a_seccomp_filter_that_kills_for_process_vm_readv_harms_neither_job_nor_profile(self):
        source = """
            #include <linux/filter.h>
            #include <linux/seccomp.h>
            #include <stdlib.h>
            #include <sys/prctl.h>
            #include <sys/syscall.h>
            __attribute__((constructor)) static void confine(void) {
                struct sock_filter steps[] = {
                    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 0, 1),
                    BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
                if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}))
                    abort();
            }"""
        self.assertBlamed("loader", "input", env={"LD_PRELOAD": self.compiled("confines.so", source, "-shared", "-fPIC")})

    def test_python_is_sampled_however_many_native_threads_launch_for_it(self):
        source = """
            #include <pthread.h>
            typedef int command(const char *);
            static void *launch(void *run) { ((command *)run)("use 0"); ((command *)run)("launch - k"); return 0; }
            void dispatch(void *run) { for (int i = 0; i < 70; i++) { pthread_t t; pthread_create(&t, 0, launch, run); pthread_join(t, 0); } }"""
        script = (
            "import ctypes, sys, time\n"
            "def waits(): time.sleep(0.3)\n"
            "command = ctypes.CDLL(sys.argv[1]).sim_command\n"
            "command(b'context 0')\n"
            "ctypes.CDLL(sys.argv[2]).dispatch(command); waits(); ctypes.CDLL(sys.argv[2]).dispatch(command)\n"
        )
        profile = self.profile((), self.python_job(), "-c", script, SIM_SCRIPT, self.compiled("pool.so", source, "-shared", "-fPIC"))
        self.assertTrue(profile.idle.under("waits").under("[gpu:idle:blocked]"))

    def test_a_signal_handler_may_exit_while_its_thread_adds_a_span(self):
        source = """
            #include <signal.h>
            #include <stdlib.h>
            #include <sys/syscall.h>
            #include <unistd.h>
            void *__libc_malloc(size_t);
            static int armed;
            static void leave(int number) { exit(0); }
            void arm(void) { signal(SIGTERM, leave); armed = 1; }
            void *malloc(size_t size) {
                if (size > 20480 && size < 21000 && syscall(SYS_gettid) == getpid() && armed && armed--)
                    raise(SIGTERM);
                return __libc_malloc(size);
            }"""
        script = (
            "import ctypes, sys\n"
            "command = ctypes.CDLL(sys.argv[1]).sim_command\n"
            "command(b'context 0'); command(b'launch - k'); ctypes.CDLL(None).arm()\n"
            "while True: command(b'sync')\n"
        )
        profile = self.profile((), self.python_job(), "-c", script, SIM_SCRIPT, env={"LD_PRELOAD": self.compiled("signals.so", source, "-shared", "-fPIC")})
        self.assertTrue(profile.of_kernel("k"))
        self.assertOneAnomaly(profile, "synchronizations, NVTX ranges and samples")


tap.main()
