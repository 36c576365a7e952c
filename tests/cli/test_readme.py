"""The README's examples, and the links between the manual's pages."""

import re

import pytest

from cli import manual
from cli.harness import REPOSITORY


def anchors_of(page):
    headings = manual.headings(page)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", manual.PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    path = REPOSITORY / page
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", manual.read(page)):
        linked = path.parent / target if target else path
        assert linked.exists(), f"{page} links to {target}"
        assert not anchor or anchor in anchors_of(linked), f"{page} links to {target}#{anchor}"


@pytest.mark.parametrize("page", ["README.md"])
def test_commands_print_what_the_page_shows(berth, page):
    for block in manual.blocks(page, "console"):
        for command, shown in manual.commands(block):
            status = int(shown.startswith("No: "))
            assert manual.run(berth, command, status, COLUMNS=96).stdout == shown
