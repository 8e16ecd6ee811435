"""The library shares the dynamic loader with a job that loads libraries and forks."""

import pathlib
import re
import shutil
import subprocess
import sys

import tap
from product import CONTINUOUS, HOME, LIBRARY, ROOT, not_emulated, wait_for
from simulated import LOG, PLAIN, SET_UP, SIM_CUPTI, SIM_SCRIPT, SimulatedTest

sys.path.append(str(ROOT / "tests/host"))
import libraries

OLD_GLIBC = HOME / "tests/host/libold-glibc.so"
HEAD = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
void sim_command(const char *);
"""
# glibc's dl_iterate_phdr crashes on a module that is being loaded, is past the loader's first 64
# slots for TLS, and within the 14 spare ones of the calling thread. So the library's threads start
# with 58 modules loaded, and the last dlopen stays between listing its modules and giving them slots.
# Meanwhile each launch has frames that the library has yet to name.
PAST_64_MODULES = """
    atomic_int launches, done;
    void from_new_stack(unsigned bits) {
        if (bits == 0) sim_command("launch - k gap_us=1000");
        else if (bits & 1) from_new_stack(bits >> 1), launches += 0;
        else from_new_stack(bits >> 1);
    }
    void *launch(void *unused) { while (!done) from_new_stack(launches++); return unused; }
    void await_launches(int count) { for (count += launches; launches < count;) usleep(1000); }
    size_t load(int number) {
        char path[32];
        size_t slot;
        sprintf(path, "./tls%d.so", number);
        dlinfo(dlopen(path, RTLD_NOW), RTLD_DI_TLS_MODID, &slot);
        return slot;
    }
    int main(void) {
        pthread_t thread;
        int number = 0;
        while (load(number++) < 58) continue;
        sim_command("context 0");
        pthread_create(&thread, 0, launch, 0);
        await_launches(50);
        load(number);
        await_launches(50);
        if (!dlopen("./many.so", RTLD_NOW)) return 1;
        done = 1;
        return pthread_join(thread, 0);
    }"""
SLOW_TO_RELOCATE = """
    static void nothing(void) {}
    static void *resolve(void) { usleep(300000); return nothing; }
    static void slow(void) __attribute__((ifunc("resolve")));
    void (*pointer)(void) = slow;"""
# Ends the job if a listing that the library causes, itself or through libgcc_s, goes on to a second entry.
WATCH_LISTINGS = """
    typedef int visit(struct dl_phdr_info *, size_t, void *);
    struct call { visit *callback; void *argument; };
    static int first(struct dl_phdr_info *info, size_t size, void *data) {
        struct call *call = data;
        int result = call->callback(info, size, call->argument);
        if (result == 0) abort();
        return result;
    }
    int dl_iterate_phdr(visit *callback, void *argument) {
        int (*real)(visit *, void *) = dlsym(RTLD_NEXT, "dl_iterate_phdr");
        fclose(fopen("listed", "w"));
        return real(first, &(struct call){callback, argument});
    }"""


class Loading(SimulatedTest):
    def library(self, name, source, *options):
        return libraries.build(self.directory / name, HEAD + source, *options)

    def job(self, source):
        path = self.directory / "job"
        libraries.output_of(*libraries.CC, "-o", path, "-x", "c", "-", "-x", "none", "-Wl,--no-as-needed", SIM_SCRIPT, "-pthread", "-rdynamic", input=HEAD + source)
        return path

    def test_launches_while_the_job_loads_its_way_past_64_modules_with_tls(self):
        one = self.library("tls.so", "__thread int own; int get(void) { return own; }")
        copies = [shutil.copy(one, self.directory / f"tls{number}.so") for number in range(80)]
        self.library("many.so", SLOW_TO_RELOCATE, "-fno-plt", "-Wl,-z,now,--no-as-needed", *copies[64:])
        job = self.job(PAST_64_MODULES)
        for preload in "", OLD_GLIBC:
            profile = self.profile((), "env", f"LD_PRELOAD={preload}", job)
            self.assertEqual(profile.anomalies, [])
            self.assertGreater(profile.under("launch").total("executions"), 0)

    def test_the_jobs_threads_touch_the_tls_that_an_attach_loads(self):
        """An older glibc keeps a thread on its slow path until then. This job loads libnvperf_target.so in CUPTI's place."""
        (self.directory / "cupti").mkdir()
        cupti = shutil.copy(SIM_CUPTI, self.directory / "cupti")
        host, target = (self.library(f"cupti/{name}", "__thread int own;", f"-Wl,-soname,{name}") for name in ("libnvperf_host.so", "libnvperf_target.so"))
        job = self.job(f"""
            int has_touched(const char *path) {{
                void *module = dlopen(path, RTLD_LAZY | RTLD_NOLOAD), *block = 0;
                return module && dlinfo(module, RTLD_DI_TLS_DATA, &block) == 0 && block;
            }}
            void await_touch(const char *path) {{ while (!has_touched(path)) sim_command("launch - k gap_us=1000"); }}
            void *launch_once(void *unused) {{
                sim_command("launch - k");
                printf("%d\\n", has_touched("{LIBRARY}"));
                return unused;
            }}
            int main(void) {{
                pthread_t thread;
                sim_command("context 0");
                for (int i = 0; i < 2; i++) pthread_create(&thread, 0, launch_once, 0), pthread_join(thread, 0);
                fflush(stdout);
                await_touch("{host}");
                dlopen("{target}", RTLD_NOW);
                await_touch("{target}");
            }}""")
        self.start_daemon()
        job = self.injected(job, env={"PCSAMP_CUPTI": cupti})
        self.assertEqual([job.stdout.readline(), job.stdout.readline()], ["1\n", "1\n"])
        self.ctl("start", *CONTINUOUS)
        self.finish(job)

    @not_emulated("passes no advice on huge pages to the kernel")
    def test_after_a_capture_the_sampling_librarys_data_is_in_huge_pages(self):
        """The real one fills 100 MB as it loads, which would slow each fork."""
        if not pathlib.Path("/sys/kernel/mm/transparent_hugepage").exists():
            self.skipTest("there are no transparent huge pages")
        (self.directory / "cupti").mkdir()
        cupti = shutil.copy(SIM_CUPTI, self.directory / "cupti")
        source = """
            _Alignas(4096) char data[16 << 20];
            __attribute__((constructor)) void fill(void) { __builtin_memset(data, 7, sizeof(data)); }"""
        self.library("cupti/libnvperf_host.so", source, "-Wl,-soname,libnvperf_host.so")
        self.start_daemon()
        job = self.waiting_job(*SET_UP, PLAIN, env={"PCSAMP_CUPTI": cupti})

        def advised_mib():
            mappings = pathlib.Path(f"/proc/{job.pid}/smaps").read_text().split("\nSize:")[1:]
            return sum(int(mapping.split()[0]) for mapping in mappings if re.search(r"VmFlags:.* hg", mapping)) / 1024

        self.start(job, *CONTINUOUS)
        self.launch_until_sampled(job)
        self.assertEqual(advised_mib(), 0)
        self.ctl("stop")
        wait_for(lambda: advised_mib() >= 14, "huge pages")
        self.assertLessEqual(advised_mib(), 16)
        self.start(job, *CONTINUOUS)
        self.launch_until_sampled(job)
        self.release(job)

    def test_cuptis_pages_are_given_back_unless_a_duty_soon_needs_them(self):
        job = self.job("""
            #include <sys/mman.h>
            #include <sys/syscall.h>
            #include <unistd.h>
            atomic_size_t given;
            int madvise(void *start, size_t size, int advice) {
                given += advice == MADV_DONTNEED && size < 1 << 20; /* the library's own table is larger */
                return syscall(SYS_madvise, start, size, advice);
            }
            int main(void) {
                sim_command("context 0");
                do printf("%zu\\n", atomic_exchange(&given, 0)), fflush(stdout);
                while (getchar() != EOF);
            }""")
        self.start_daemon()
        job = self.injected(job, stdin=subprocess.PIPE)
        job.stdout.readline()

        def has_given():
            print(file=job.stdin, flush=True)
            return int(job.stdout.readline()) > 0

        duty = "--duty", "86399s/24h"
        for options, given in ((), True), (duty, False), ((*duty, "--max-overhead", "1"), True):
            self.start(job, *options)
            has_given()
            self.ctl("stop")
            self.await_state(job, "dormant")
            self.assertEqual(has_given(), given, options)
        self.release(job)

    def test_no_listing_goes_past_the_program(self):
        watch = self.library("watch.so", WATCH_LISTINGS)
        plugin = self.library("plugin.so", 'void plugin(void) { sim_command("launch - k"); }')
        job = self.job(f"""
            int main(void) {{
                dlopen("{SIM_CUPTI}", RTLD_NOW);
                sim_command("context 0");
                dlclose(dlopen("{plugin}", RTLD_NOW));
                ((void (*)(void))dlsym(dlopen("{plugin}", RTLD_NOW), "plugin"))();
            }}""")
        del self.environment["PCSAMP_CUPTI"]
        for preload in watch, f"{watch}:{OLD_GLIBC}":
            profile = self.profile(CONTINUOUS, "env", f"LD_PRELOAD={preload}", job)
            self.assertEqual(profile.under("main").total("executions"), 1)
            (self.directory / "listed").unlink()

    def test_the_jobs_unwinder_is_neither_loaded_nor_replaced(self):
        job = self.job("""
            int main(void) {
                sim_command("context 0");
                sim_command("launch - k");
                return dlopen("libgcc_s.so.1", RTLD_LAZY | RTLD_NOLOAD) != 0;
            }""")
        self.assertEqual(self.profile((), job).under("main").total("executions"), 1)
        self.assertNotRegex(libraries.output_of("nm", "-D", LIBRARY), "_Unwind_|_dl_find_object")

    def test_a_fork_waits_until_cupti_is_loaded(self):
        # Its constructor tells the job to fork, and returns a while after the fork has begun.
        self.environment["PCSAMP_CUPTI"] = str(self.library("slow.so", """
            extern atomic_int loading, forking;
            __attribute__((constructor)) static void begin(void) {
                for (loading = 1; !forking;) usleep(1000);
                usleep(200000);
                loading = 0;
            }""", "-Wl,--no-as-needed", SIM_CUPTI, f"-Wl,-rpath,{SIM_CUPTI.parent}"))
        job = self.job("""
            atomic_int loading, forking;
            void *initialize(void *unused) { sim_command("context 0"); sim_command("launch - k"); return unused; }
            int main(void) {
                pthread_t thread;
                int status;
                pthread_create(&thread, 0, initialize, 0);
                while (!loading) usleep(1000);
                forking = 1;
                if (fork() == 0) _exit(loading || !dlopen("libm.so.6", RTLD_NOW));
                wait(&status);
                pthread_join(thread, 0);
                return status != 0;
            }""")
        self.profile((), job)

    def test_after_a_fork_has_waited_the_attach_lets_the_job_run(self):
        self.environment["PCSAMP_CUPTI"] = str(self.library("slow.so", """
            extern atomic_int loading, forking;
            __attribute__((constructor)) static void begin(void) {
                for (loading = 1; !forking;) usleep(1000);
                usleep(200000);
            }""", "-Wl,--no-as-needed", SIM_CUPTI, f"-Wl,-rpath,{SIM_CUPTI.parent}"))
        self.start_daemon()
        job = self.injected(self.job("""
            atomic_int loading, forking;
            int main(void) {
                sim_command("context 0");
                while (!loading) usleep(1000);
                forking = 1;
                if (fork() == 0) _exit(0);
                return getchar() != EOF;
            }"""), stdin=subprocess.PIPE, env=LOG)
        self.await_state(job, "dormant")
        self.start(job)
        self.assertIn("a fork has waited", self.release(job).err)

    def test_an_exit_in_a_constructor_does_not_wait_for_an_attach_that_waits_for_the_loader(self):
        plugin = self.library("plugin.so", '__attribute__((constructor)) static void begin(void) { puts("loading"); fflush(0); exit(getchar() != EOF); }')
        self.start_daemon()
        job = self.injected(self.job(f'int main(void) {{ sim_command("context 0"); getchar(); return !!dlopen("{plugin}", RTLD_NOW); }}'), stdin=subprocess.PIPE)
        self.await_state(job, "dormant")
        print(file=job.stdin, flush=True)
        self.assertEqual(job.stdout.readline(), "loading\n")
        self.ctl("start")
        job.stdin.close()
        self.assertEqual(job.wait(timeout=25), 0, "it waited out the 30 s that CUPTI's setup may take")

    def test_children_that_are_forked_during_attaches_can_exit(self):
        job = self.job("""
            static void nothing(void) {}
            int main(void) {
                int status = 0;
                /* So many keep the list's lock taken for long. */
                for (int i = 0; i < 20000; i++) atexit(nothing);
                sim_command("context 0");
                for (int i = 0; i < 1500 && status == 0; i++) {
                    sim_command("launch - k");
                    if (fork() == 0) alarm(60), exit(0);
                    wait(&status);
                }
                return status != 0;
            }""")
        self.profile((*CONTINUOUS, "--duty", "100ms/200ms"), job)

    def test_a_constructor_that_starts_cuda_and_forks(self):
        plugin = self.library("plugin.so", """
            __attribute__((constructor)) static void begin(void) {
                sim_command("context 0");
                sim_command("fork-exit");
                sim_command("launch - early");
            }""")
        self.start_daemon()
        self.ctl("start")
        job = self.injected(self.job(f'int main(void) {{ return !dlopen("{plugin}", RTLD_NOW) || getchar() != EOF; }}'), stdin=subprocess.PIPE)
        self.await_state(job, "collecting")
        self.release(job)


if __name__ == "__main__":
    tap.main()
