"""Runs the calling module's unittest cases and reports them as TAP."""

import sys
import traceback
import unittest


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
        name = test.id().removeprefix("__main__.")
        if self.problems:
            print(f"not ok {self.number} - {name}")
            for line in "".join(self.problems).splitlines():
                print(f"# {line}")
        else:
            print(f"ok {self.number} - {name}" + (f" # SKIP {self.skip}" if self.skip else ""))
        sys.stdout.flush()

    number = 0
    running = False


def main():
    """Arguments, if any, are substrings that pick tests by name."""
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in sys.argv[1:]] or None
    result = _Result()
    loader.loadTestsFromModule(sys.modules["__main__"]).run(result)
    print(f"1..{result.number}")
    sys.exit(0 if result.wasSuccessful() else 1)
