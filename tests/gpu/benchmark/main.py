"""The command line of tests/gpu/bench."""

import argparse
import json
import pathlib
import time

import accuracy
import overhead
import tables


def measure_overhead(options):
    options.deadline = time.monotonic() + options.limit
    with overhead.Overhead.outside_a_suite() as bench, open(options.results, "a") as out:
        bench.start_daemon()
        for _ in range(options.rounds):
            bench.run_round(options.arms, options.workloads, options, out)
    with open(options.results) as file:
        results = list(map(json.loads, file))
    tables.print_tables(results)
    return any("failed" in result for result in results)


def measure_accuracy(options):
    options.results.mkdir(exist_ok=True)
    with accuracy.Accuracy.outside_a_suite() as bench:
        return not bench.compare(options.results.resolve())


parser = argparse.ArgumentParser(prog="tests/gpu/bench BUNDLE")
commands = parser.add_subparsers(required=True)
command = commands.add_parser("overhead", formatter_class=argparse.ArgumentDefaultsHelpFormatter)
command.add_argument("--arms", nargs="+", choices=overhead.ARMS, default=list(overhead.ARMS))
command.add_argument("--workloads", nargs="+", choices=overhead.NATIVE + overhead.PYTHON, default=overhead.NATIVE + overhead.PYTHON)
command.add_argument("--rounds", type=int, default=5, help="0 only sums up")
command.add_argument("--seconds", type=float, default=0.3, help="for each workload in each run")
command.add_argument("--warm-up", type=float, default=0.075, help="seconds before that, after a first step")
command.add_argument("--duty-seconds", type=float, default=3.6, help="from a spell's start; 59 is nearly a whole cycle")
command.add_argument("--limit", type=float, default=3600, help="begin no run after this many seconds")
command.add_argument("--results", default="overhead.jsonl", help="runs are appended, and all of them summed up")
command.set_defaults(run=measure_overhead)
command = commands.add_parser("accuracy", formatter_class=argparse.ArgumentDefaultsHelpFormatter)
command.add_argument("--results", type=pathlib.Path, default="accuracy", help="a folder; a run that it holds is not made again")
command.set_defaults(run=measure_accuracy)
arguments = parser.parse_args()
raise SystemExit(arguments.run(arguments))
