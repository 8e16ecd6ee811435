"""Whatever happens around it, the job runs on and says nothing. The simulator aborts on harm."""

import socket

import tap
from product import CONTINUOUS, NO_TRACE, SERIALIZED
from simulated import LAUNCHERS, LOG, PLAIN, SET_UP, SIM_JOB, SimulatedTest


class Harmless(SimulatedTest):
    def assertRunsUnchanged(self, **env):
        job = self.finish(self.injected(SIM_JOB, *SET_UP, PLAIN, "say result", "exit 7", env=env), 7)
        self.assertEqual((job.out, job.err), ("result\n", ""))

    def test_no_daemon(self):
        self.assertRunsUnchanged(PCSAMP_SOCKET=self.socket)
        self.assertEqual(self.ledger()["cupti_loaded"], [])

    def test_a_daemon_that_never_answers(self):
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(self.socket)
            listener.listen()
            self.assertRunsUnchanged(PCSAMP_SOCKET=self.socket)

    def test_no_cupti(self):
        self.start_daemon()
        self.ctl("start")
        self.assertRunsUnchanged(PCSAMP_CUPTI=str(self.directory / "libcupti.so.13"))
        self.assertEqual(self.causes(), {"cupti_missing": 1})

    def test_collecting(self):
        self.start_daemon()
        self.ctl("start", *CONTINUOUS)
        self.assertRunsUnchanged()
        self.assertMatchesLedger(self.dump())

    def test_the_log_goes_to_a_file(self):
        self.assertRunsUnchanged(PCSAMP_SOCKET=self.socket, PCSAMP_LOG=' "log" ')
        self.assertIn(f"no daemon at {self.socket}", (self.directory / "log").read_text())

    def test_stop_under_launching_threads(self):
        self.start_daemon()
        for options in CONTINUOUS, SERIALIZED, ():
            self.ctl("start", *options)
            job = self.waiting_job(*SET_UP, PLAIN, *LAUNCHERS, "sleep 200", env=LOG)
            self.ctl("stop")
            self.await_log(job, "collection has ended")
            self.release(job)
            self.assertEqual(self.ledger()["calls"]["cuptiPCSamplingDisable"], bool(options))
            self.assertGreater(self.dump().total("executions"), 0)

    def test_the_sampler_stays_on_through_a_stream_capture_and_a_long_kernel(self):
        self.start_daemon()
        for begin, end in ("capture-begin", "capture-end"), ("launch - long unfinished", "sync"):
            self.ctl("start", *CONTINUOUS)
            job = self.waiting_job(*SET_UP, PLAIN, begin, env=LOG)
            self.ctl("stop")
            self.await_log(job, "the sampler stays on for now")
            self.tell(job, "sleep 500", end)
            self.await_log(job, "collection has ended")
            self.release(job)
            self.assertEqual(self.ledger()["calls"]["cuptiPCSamplingDisable"], 1)
            self.assertEqual(self.dump().total("samples"), 8)

    def test_exit_during_a_stream_capture(self):
        self.assertMatchesLedger(self.simulate(*SET_UP, PLAIN, "capture-begin"))

    def test_exit_inside_a_kernel_that_no_data_shows(self):
        self.simulate(*SET_UP, PLAIN, "launch - silent unfinished", options=NO_TRACE)
        self.assertEqual(self.ledger()["calls"]["cuptiPCSamplingDisable"], 0)

    def test_a_driver_that_cannot_tell_whether_it_is_idle(self):
        self.assertMatchesLedger(self.simulate(*SET_UP, PLAIN, env={"SIM_FAIL": "cuCtxRecordEvent:801"}))
        self.assertEqual(self.ledger()["calls"]["cuptiPCSamplingDisable"], 1)

    def test_cuptis_race_over_a_pcs_name_crashes_nothing_and_loses_nothing(self):
        profile = self.simulate(*SET_UP, PLAIN, env={"SIM_NAMELESS_READS": "3", **LOG})
        self.assertMatchesLedger(profile)
        self.assertEqual(profile.err.count("PC without a name"), 3)


if __name__ == "__main__":
    tap.main()
