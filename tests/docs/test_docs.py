"""The manual's links lead somewhere, and it keeps within its budget."""

import re
import unittest
from pathlib import Path

import tap

ROOT = Path(__file__).resolve().parents[2]
WORDS_MAX = 18000
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [*MANUAL, *ROOT.glob("*.md"), *ROOT.glob("tests/*.md"), *ROOT.glob("tests/*/*.md")]


def links(page):
    """Each link's file and anchor, which may be empty."""
    for target in re.findall(r"\]\(([^)\s]+)\)", page.read_text()):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub derives them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(unittest.TestCase):
    def test_every_link_has_its_file_and_heading(self):
        broken = [
            f"{page.relative_to(ROOT)}: {file.name}#{anchor}"
            for page in PAGES
            for file, anchor in links(page)
            if not file.exists() or (anchor and anchor not in anchors(file))
        ]
        self.assertEqual(broken, [])

    def test_the_readme_leads_to_every_page(self):
        self.assertTrue(MANUAL)
        self.assertEqual(set(MANUAL) - {file for file, _ in links(ROOT / "README.md")}, set())

    def test_it_keeps_within_its_budget(self):
        self.assertLessEqual(sum(len(page.read_text().split()) for page in MANUAL), WORDS_MAX)


if __name__ == "__main__":
    tap.main()
