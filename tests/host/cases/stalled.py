"""A daemon thread stalls in a walk through all of finalization, in code that only its frames use."""

import sys
import threading

import probe

SOURCE = """
class Module:
    def forward(self, stall, check):
        stall(check)
"""

probe.find()
names = {}
exec(compile(SOURCE, "model" + str(id(names)), "exec"), names)
threading.Thread(target=names.pop("Module")().forward, args=(probe.released.probe_stall, int(sys.argv[1])), daemon=True).start()
probe.released.probe_await_stall()
