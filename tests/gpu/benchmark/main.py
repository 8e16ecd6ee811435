"""The command line of tests/gpu/bench."""

import argparse
import json
import pathlib
import time

import accuracy
import callbacks
import cycle
import overhead
import tables


def sum_up(options):
    with open(options.results) as file:
        results = list(map(json.loads, file))
    options.sum_up(results)
    return any("failed" in result for result in results)


def measure_rounds(options):
    options.deadline = time.monotonic() + options.limit
    with options.bench.outside_a_suite() as bench, open(options.results, "a") as out:
        bench.start_daemon()
        for _ in range(options.rounds):
            bench.run_round(options.arms, options.workloads, options, out)
    return sum_up(options)


def measure_cycles(options):
    with cycle.Cycle.outside_a_suite() as bench, open(options.results, "a") as out:
        bench.start_daemon()
        for workload in options.workloads if options.rounds else ():
            bench.run_workload(workload, options, out)
    return sum_up(options)


def measure_accuracy(options):
    options.results.mkdir(exist_ok=True)
    with accuracy.Accuracy.outside_a_suite() as bench:
        return not bench.compare(options.results.resolve())


def add_rounds(name, arms, workloads, seconds, warm_up, **defaults):
    command = commands.add_parser(name, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    command.add_argument("--arms", nargs="+", choices=arms, default=list(arms))
    command.add_argument("--workloads", nargs="+", choices=workloads, default=workloads)
    command.add_argument("--rounds", type=int, default=5, help="0 only sums up")
    command.add_argument("--seconds", type=float, default=seconds, help="for each workload in each run")
    command.add_argument("--warm-up", type=float, default=warm_up, help="seconds before that, after a first step")
    command.add_argument("--limit", type=float, default=3600, help="begin no run after this many seconds")
    command.add_argument("--results", default=f"{name}.jsonl", help="runs are appended, and all of them summed up")
    command.set_defaults(run=measure_rounds, **defaults)
    return command


parser = argparse.ArgumentParser(prog="tests/gpu/bench BUNDLE")
commands = parser.add_subparsers(required=True)
command = add_rounds("overhead", overhead.ARMS, overhead.NATIVE + overhead.PYTHON, 0.3, 0.075, bench=overhead.Overhead, sum_up=tables.print_overhead)
command.add_argument("--duty-seconds", type=float, default=3.6, help="from a period's start; 59 is nearly a whole cycle")
add_rounds("callbacks", callbacks.ARMS, ("empty", "torch-launch"), 3, 1, bench=callbacks.Callbacks, sum_up=tables.print_callbacks)
command = commands.add_parser("cycle", formatter_class=argparse.ArgumentDefaultsHelpFormatter)
command.add_argument("--workloads", nargs="+", choices=cycle.WORKLOADS, default=cycle.WORKLOADS)
command.add_argument("--rounds", type=int, default=3, help="each has three processes, and all run at once; 0 only sums up")
command.add_argument("--cycle", type=float, default=300, help="in seconds")
command.add_argument("--rest", type=float, default=20, help="seconds of turns between periods")
command.add_argument("--results", default="cycle.jsonl", help="runs are appended, and all of them summed up")
command.set_defaults(run=measure_cycles, sum_up=tables.print_cycles)
command = commands.add_parser("accuracy", formatter_class=argparse.ArgumentDefaultsHelpFormatter)
command.add_argument("--results", type=pathlib.Path, default="accuracy", help="a folder; a run that it holds is not made again")
command.set_defaults(run=measure_accuracy)
arguments = parser.parse_args()
raise SystemExit(arguments.run(arguments))
