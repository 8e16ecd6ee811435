"""The commands and variables of the manifests and the image, run on this machine with no cluster."""

import json
import os
import re
import shutil
import unittest

import tap
from installed import UpgradeTest, await_listening, moved_below
from product import CONTINUOUS, GATE, LIBRARY, PCSAMPCTL, PCSAMPD, ROOT
from simulated import PLAIN, SET_UP

try:
    import yaml
except ImportError:
    yaml = None

FIELDS = {"metadata.namespace": "research", "metadata.name": "train-0", "spec.nodeName": "node-7"}


def load(name):
    return list(yaml.safe_load_all((ROOT / "packaging/kubernetes" / name).read_text()))


def mounts(pod, container):
    """The node's directory for each mount point."""
    volumes = {volume["name"]: volume.get("hostPath", {}).get("path") for volume in pod["volumes"]}
    return {mount["mountPath"]: volumes[mount["name"]] for mount in container["volumeMounts"]}


@unittest.skipUnless(yaml, "python3-yaml is not installed")
class Kubernetes(UpgradeTest):
    def setUp(self):
        super().setUp()
        self.objects = {document["kind"]: document for document in load("daemonset.yaml")}
        self.pod = self.objects["DaemonSet"]["spec"]["template"]["spec"]
        (self.container,) = self.pod["containers"]
        self.workload = load("inject.yaml")[0]["spec"]["template"]["spec"]

    def prepare_node(self):
        (container,) = self.pod["initContainers"]
        for inside, outside in mounts(self.pod, container).items():
            self.assertEqual(inside, outside)
            os.makedirs(f"{self.directory}{outside}", exist_ok=True)
        owner = "{runAsUser}:{runAsGroup}".format(**self.container["securityContext"])
        self.assertIn(f"chown {owner} ", container["command"][2])
        command = [word.replace(owner, f"{os.getuid()}:{os.getgid()}") for word in container["command"]]
        libraries, *places = moved_below(self.directory, container["args"])
        os.makedirs(libraries, exist_ok=True)
        for library in LIBRARY, GATE:
            shutil.copy(library, libraries)
        self.execute(*command, libraries, *places)

    def test_a_patched_workload_is_profiled_with_its_identity(self):
        self.prepare_node()
        (self.directory / "etc/pcsamp").mkdir(parents=True)
        (self.directory / "etc/pcsamp/pcsampd.conf").write_text(self.objects["ConfigMap"]["data"]["pcsampd.conf"])
        self.environment["PCSAMP_SOCKET"] = self.socket = f"{self.directory}/run/pcsamp/pcsampd.sock"
        daemon = self.spawn(PCSAMPD, *moved_below(self.directory, self.container["args"]))
        await_listening(daemon, self.socket)
        self.execute(PCSAMPCTL, *moved_below(self.directory, self.container["readinessProbe"]["exec"]["command"][1:]))

        (container,) = self.workload["containers"]
        env = {"PCSAMP_SOCKET": "/run/pcsamp/pcsampd.sock"}  # the library's default
        for variable in container["env"]:
            value = variable.get("value") or FIELDS[variable["valueFrom"]["fieldRef"]["fieldPath"]]
            env[variable["name"]] = re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], value)
        for inside, outside in mounts(self.workload, container).items():
            env = {name: re.sub(f"^{inside}/", f"{self.directory}{outside}/", value) for name, value in env.items()}
        self.assertEqual(env["PCSAMP_SOCKET"], f"{self.directory}/run/pcsamp/producer/pcsampd.sock")

        job = self.waiting_job(*SET_UP, env=env)
        self.ctl("start", *CONTINUOUS)
        self.await_state(job, "collecting")
        self.tell(job, PLAIN)
        self.release(job)
        profile = self.dump()
        self.assertEqual([list(profile.by(tag, value="executions")) for tag in ("k8s_namespace", "k8s_pod", "k8s_node")], [[value] for value in FIELDS.values()])
        self.stop_daemon(daemon)

    def test_an_upgrade_spares_a_running_job(self):
        self.prepare_node()
        self.assertUpgradeSparesAJob(self.directory / "opt/pcsamp/lib/libpcsamp.so", self.prepare_node)

    def test_a_workload_cannot_write_to_what_it_shares(self):
        self.assertEqual([mount.get("readOnly") for mount in self.workload["containers"][0]["volumeMounts"]], [True, True])

    def test_the_image_and_the_daemonset_agree(self):
        recipe = (ROOT / "packaging/container/Containerfile").read_text().replace("\\\n", "")
        self.assertIn("\nUSER {runAsUser}:{runAsGroup}\n".format(**self.container["securityContext"]), recipe)
        arguments = [part for word in self.container["args"] for part in word.split("=")]
        self.assertEqual(json.loads(re.search("(?m)^CMD (.*)", recipe)[1]), self.container["command"] + arguments)
        image = self.ctl("--socket", self.socket, "--version").out.strip().replace("pcsampctl ", "pcsampd:")
        self.assertEqual({container["image"] for container in self.pod["initContainers"] + self.pod["containers"]}, {image})


if __name__ == "__main__":
    tap.main()
