"""Runs one of the benchmark's Python workloads as programs/steps.py does: torch_workload.py WORKLOAD serve|bench"""

import pathlib
import sys

sys.path.append(str(pathlib.Path(__file__).parents[1] / "benchmark"))
from torch_steps import steps, take_step

steps.main(lambda: take_step(steps.MODE), 1)
