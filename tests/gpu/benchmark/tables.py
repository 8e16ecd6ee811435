"""Sums up what overhead.py, cycle.py and callbacks.py have recorded, as Markdown."""

import collections
import functools
import statistics

from cycle import WORKLOADS
from overhead import ARMS, NATIVE, PYTHON, STACKS


def spread(values, digits):
    if not values:
        return ""
    middle = f"{statistics.median(values):.{digits}f}"
    return middle if len(values) == 1 else f"{middle} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def by_round(results):
    rounds = collections.defaultdict(dict)
    for result in results:
        if "failed" in result:
            print(f"FAILED: {result['arm']} on {result['workload']}: {result['failed']}")
        else:
            rounds[result["workload"], result["round"]][result["arm"]] = result
    return rounds


def print_table(rounds, title, rows):
    """Each row has a name, the arms that it needs, a function of their results, and its digits."""
    workloads = [workload for workload in NATIVE + PYTHON if any(key[0] == workload for key in rounds)]
    print(f"\n| {title} | Rounds | {' | '.join(workloads)} |\n|{' --- |' * (len(workloads) + 2)}")
    for name, arms, value, digits in rows:
        columns = [[value(*map(found.get, arms)) for key, found in rounds.items() if key[0] == workload and set(arms) <= set(found)] for workload in workloads]
        if any(columns):
            print(f"| {name} | {max(map(len, columns))} | {' | '.join(spread(column, digits) for column in columns)} |")


def print_callbacks(results):
    rounds = by_round(results)
    for title, key, scale, digits in ("Driver calls in a step", "calls", 1, 0), ("Inside callbacks, % of a step", "inside", 100, 1), ("Added to a step, %", "added", 100, 1):
        print_table(rounds, title, [(arm, [arm], lambda result: result[key] * scale, digits) for arm in ARMS])


def print_by_workload(rounds, title, columns):
    """Each column has a name, an arm, a key of its results, a factor and its digits."""
    print(f"\n| {title} | Rounds | {' | '.join(name for name, *_ in columns)} |\n|{' --- |' * (len(columns) + 2)}")
    for workload in WORKLOADS:
        if found := [arms for key, arms in rounds.items() if key[0] == workload]:
            cells = (spread([arms[arm][key] * factor for arms in found if key in arms.get(arm, ())], digits) for _, arm, key, factor, digits in columns)
            print(f"| {workload} | {len(found)} | {' | '.join(cells)} |")


def print_cycles(results):
    for limit in filter(lambda result: result["arm"] == "limit" and "rest" in result, results):
        limit["whole"] = limit["rest"] * limit["cycle"] / (limit["cycle"] - limit["lost"])
    table, arms = functools.partial(print_by_workload, by_round(results)), ("continuous", "floor", "torch.profiler")
    table("Under a limit, / plain", [("a cycle", "limit", "whole", 1, 4), ("at rest", "limit", "rest", 1, 4), ("headroom", "limit", "headroom", 1, 4), ("the floor at rest", "floor", "rest", 1, 4), ("shares, points", "limit", "shares", 1, 2)])
    table("A period, s", [(key, "limit", key, 1, 2) for key in ("attached", "lost", "charged", "cycle")])
    table("With no limit, / plain", [("plain, ms", "plain", "step", 1000, 2), *((arm, arm, "collecting", 1, 3) for arm in arms)])
    table("An attach, ms", [(arm, arm, "attach", 1000, 0) for arm in arms])


def print_overhead(results):
    table = functools.partial(print_table, by_round(results))

    def ratio(one, other):
        return one["step"] / other["step"]

    def added(one, other):
        return one["resident_mb"] - other["resident_mb"]

    timed = [arm for arm in ARMS if arm not in ("plain", "duty")]
    table("Step time", [
        ("plain, ms", ["plain"], lambda plain: plain["step"] * 1000, 2),
        *((f"{arm} / plain", [arm, "plain"], ratio, 4) for arm in timed),
        *((f"{one} / {other}", [one, other], ratio, 4) for one, other in (*((arm, "floor") for arm in ("continuous", *STACKS)), ("torch.profiler", "continuous"), ("proton", "continuous"))),
    ])
    table("Lost under --max-overhead, % of a step", [
        ("measured", ["estimated", "plain"], lambda one, plain: 100 * (1 - plain["step"] / one["step"]), 2),
        ("the library's estimate", ["estimated"], lambda one: 100 * one["estimate"] / one["step"], 2),
    ])
    table("A period", [
        ("lost, ms", ["duty"], lambda duty: duty["lost"] * 1000, 0),
        ("step after / before", ["duty"], lambda duty: duty["after"], 4),
        ("a cycle of 60 s, from those", ["duty"], lambda duty: 60 / (2.6 - duty["lost"] + 57.4 / duty["after"]), 4),
    ])
    table("Longest pause, ms", [(arm, [arm], lambda result: result["pause"] * 1000, 1) for arm in ARMS])
    table("Added memory, MB", [*((f"{arm} - plain", [arm, "plain"], added, 1) for arm in timed), ("continuous - floor", ["continuous", "floor"], added, 1)])
