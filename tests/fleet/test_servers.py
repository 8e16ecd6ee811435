"""The exporter under the real pprof, promtool and Prometheus."""

import json
import shutil
import threading
import urllib.request

import tap
from fleet import ExporterTest, free_port
from product import ROOT, wait_for


class Servers(ExporterTest):
    def need(self, tool, *options):
        if not shutil.which(tool):
            self.skipTest(f"{tool} is not installed")
        self.export("[capture always]\ntier = continuous", *options)
        self.job = self.current()
        self.work(self.job)

    def sample_configuration(self):
        shutil.copytree(ROOT / "examples/fleet", self.directory / "fleet")
        config = self.directory / "fleet/prometheus.yml"
        text = config.read_text().replace("127.0.0.1:9847", self.url.removeprefix("http://")).replace("30s", "500ms").replace("20s", "500ms")
        config.write_text(text.replace("/etc/prometheus/pcsamp-token", str(self.token_file())))
        return config

    def test_go_tool_pprof_fetches_an_interval(self):
        self.need("go")
        done = threading.Event()

        def work():
            while not done.wait(0.05):
                self.job.execution("during", 10**6)

        (worker := threading.Thread(target=work)).start()
        self.addCleanup(worker.join)
        self.addCleanup(done.set)
        env = {"GOTOOLCHAIN": "local", "PPROF_TMPDIR": self.directory, "NO_PROXY": "*"}
        out = self.execute("go", "tool", "pprof", "-top", self.url + "/debug/pprof/gpu?seconds=2", env=env).out
        self.assertRegex(out, r"(?s)Type: gpu.*100%  \[gpu:kernel:during]")
        self.assertNotIn("#health", out)
        refused = self.spawn("go", "tool", "pprof", "-top", self.url + "/debug/pprof/gpu?seconds=3601", env=env)
        self.assertIn("seconds takes a number", refused.stderr.read())

    def test_promtool_accepts_the_metrics_and_the_sample_configuration(self):
        self.need("promtool")
        (self.directory / "page").write_bytes(page := self.get("/metrics"))
        self.assertIn(b"\npcsamp_stall_ratio{", page)
        with open(self.directory / "page") as file:
            self.assertEqual(self.execute("promtool", "check", "metrics", stdin=file).err, "")
        self.execute("promtool", "check", "config", self.sample_configuration())

    def test_prometheus_scrapes_with_the_sample_configuration(self):
        self.need("prometheus", "--token-file", self.token_file())
        config = self.sample_configuration()
        address = f"127.0.0.1:{free_port()}"
        with open(self.directory / "log", "w") as log:
            self.spawn("prometheus", f"--config.file={config}", "--storage.tsdb.path=tsdb", f"--web.listen-address={address}", stderr=log)

        def scraped():
            try:
                opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                with opener.open(f"http://{address}/api/v1/query?query=pcsamp_gpu_time_seconds_total") as answer:
                    return {series["metric"]["kind"]: float(series["value"][1]) for series in json.load(answer)["data"]["result"]}
            except OSError:
                return None

        self.assertEqual(wait_for(scraped, (self.directory / "log").read_text), {"compute": 4e-7, "copy": 5e-8})


if __name__ == "__main__":
    tap.main()
