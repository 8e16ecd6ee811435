"""The lint check on includes finds a cycle that is added to the real source."""

import shutil

import tap
from product import ROOT, ProductTest

FOLDERS = "client", "daemon", "inject", "protocol"


class Includes(ProductTest):
    def setUp(self):
        super().setUp()
        for folder in FOLDERS:
            shutil.copytree(ROOT / folder, self.directory / folder)

    def check_with(self, path, header, status):
        with (self.directory / path).open("a") as source:
            print(f'#include "{header}"', file=source)
        return self.execute(ROOT / "tests/include-cycles", *FOLDERS, status=status).out

    def test_an_include_that_points_the_right_way_passes(self):
        self.assertEqual(self.check_with("daemon/main.c", "protocol/base/text.h", 0), "")

    def test_a_cycle_of_folders(self):
        self.assertRegex(self.check_with("protocol/base/text.c", "protocol/wire/socket.h", 1), r"(?s)folders include each other.*text\.c includes protocol/wire/socket\.h")

    def test_a_cycle_of_modules_in_one_folder(self):
        found = self.check_with("daemon/serve/server.c", "daemon/serve/task.h", 1)
        self.assertRegex(found, r"(?s)^These modules include each other.*server\.c includes daemon/serve/task\.h")


if __name__ == "__main__":
    tap.main()
