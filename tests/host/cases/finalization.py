"""Prints the frames of a daemon thread and of the main one: before, during and after finalization."""

import sys
import threading

import probe


class Late:
    def __del__(self, ask=probe.held.probe_ask):
        ask()


probe.find()
threading.Thread(target=lambda: probe.released.probe_park(int(sys.argv[1])), daemon=True).start()
probe.released.probe_ask()
probe.released.probe_ask_at_exit()
sys.late = Late()
