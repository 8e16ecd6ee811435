"""Prints the TAP output of every suite in a Meson test log, for count.py."""

import json
import sys

with open(sys.argv[1]) as log:
    for suite in map(json.loads, log):
        print(suite["stdout"])
        if suite["result"] not in ("OK", "SKIP"):
            print(f"Bail out! {suite['name']}: {suite['result']}")
