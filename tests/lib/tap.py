"""Runs the calling module's unittest cases and reports them as TAP."""

import sys
import traceback
import unittest


def _name(test):
    return test.id().removeprefix("__main__.")


class _Result(unittest.TestResult):
    """Prints one line per test method, whatever its subtests and clean-ups add."""

    def startTest(self, test):
        super().startTest(test)
        self.problems = []
        self.skip = None
        self.running = True

    def stopTest(self, test):
        super().stopTest(test)
        self.running = False
        self._report(test)

    def addError(self, test, err):
        super().addError(test, err)
        self._problem(test, err)

    def addFailure(self, test, err):
        super().addFailure(test, err)
        self._problem(test, err)

    def addSubTest(self, test, subtest, err):
        super().addSubTest(test, subtest, err)
        if err:
            self._problem(subtest, err)

    def addSkip(self, test, reason):
        super().addSkip(test, reason)
        self.skip = reason
        if not self.running:
            self.problems = []
            self._report(test)

    def _problem(self, test, err):
        text = f"{test}\n" + "".join(traceback.format_exception(*err))
        if self.running:
            self.problems.append(text)
        else:  # from setUpClass or its like
            self.problems = [text]
            self._report(test)

    def _report(self, test):
        self.number += 1
        name = _name(test)
        if self.problems:
            print(f"not ok {self.number} - {name}")
            for line in "".join(self.problems).splitlines():
                print(f"# {line}")
        else:
            print(f"ok {self.number} - {name}" + (f" # SKIP {self.skip}" if self.skip else ""))
        sys.stdout.flush()

    number = 0
    running = False


def _each(suite):
    for test in suite:
        yield from _each(test) if isinstance(test, unittest.TestSuite) else [test]


def main():
    """Arguments are parts of names, and each must pick some test. `--list` prints the names."""
    words = sys.argv[1:]
    tests = list(_each(unittest.TestLoader().loadTestsFromModule(sys.modules["__main__"])))
    if words == ["--list"]:
        print(*map(_name, tests), sep="\n")
        sys.exit(0)
    for word in words or [""]:
        if not any(word in _name(test) for test in tests):
            print(f"Bail out! {sys.argv[0]} has no test with '{word}' in its name; --list prints the names")
            sys.exit(1)
    result = _Result()
    unittest.TestSuite(test for test in tests if not words or any(word in _name(test) for word in words)).run(result)
    print(f"1..{result.number}")
    sys.exit(0 if result.wasSuccessful() else 1)
