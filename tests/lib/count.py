"""Counts the TAP results on standard input. A suite that fails without a failed test is one."""

import sys

passed = failed = skipped = failed_in_suite = 0
for line in sys.stdin:
    if line.startswith("not ok"):
        failed += 1
        failed_in_suite += 1
    elif line.startswith("ok") and "# SKIP" in line.upper() or line.startswith("1..0 # SKIP"):
        skipped += 1
    elif line.startswith("ok"):
        passed += 1
    elif line.startswith("Bail out!"):
        failed += not failed_in_suite
        failed_in_suite = 0
print(f"{passed} passed, {failed} failed, {skipped} skipped")
sys.exit(failed > 0 or passed == 0)
