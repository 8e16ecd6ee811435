"""Two forked workers run 300 kernels each on the simulator, and end as multiprocessing's do: by os._exit()."""

import ctypes
import multiprocessing
import sys


def work():
    simulator = ctypes.CDLL(sys.argv[1])
    for command in b"context 0", b"launch - work count=300", b"sync":
        simulator.sim_command(command)


workers = [multiprocessing.get_context("fork").Process(target=work) for _ in range(2)]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
sys.exit(any(worker.exitcode for worker in workers))
