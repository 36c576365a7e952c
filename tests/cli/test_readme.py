"""The README's examples, and the links between the manual's pages."""

import re

import pytest

from cli import manual
from cli.harness import REPOSITORY
from cli.hub import Hub
from cli.nvidia import rtx_3090, rtx_4090
from cli.training import write_published_model

README = "README.md"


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


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]*)", manual.read(README)))
    assert set(manual.PAGES) - linked == {README}


def test_the_manual_stays_short():
    assert sum(len(manual.read(page).split()) for page in manual.PAGES) <= 22_000


def test_the_first_result(berth):
    (block,) = manual.blocks(README, "console", "berth")
    manual.check_output(berth, block)


@pytest.mark.parametrize("has_gpus", [True, False])
def test_the_sweep(user, has_gpus):
    if not has_gpus:
        del user.berth.environment["LD_LIBRARY_PATH"]
    (script,) = manual.blocks(README, "sh", "Run a sweep")
    printed = manual.run(user.berth, script).stdout
    assert printed.endswith("".join(f"seed {n} lr 0.1\nseed {n} lr 0.01\n" for n in (1, 2, 3)))
    assert [job["devices"] != ["cpu"] for job in user.jobs("demo")] == [has_gpus] * 6


def test_the_fine_tune(berth, tmp_path):
    """The stand-in Hub serves the real model's config and tensor shapes."""
    hub = Hub(tmp_path)
    write_published_model(tmp_path, "Qwen3-8B").rename(hub.main)
    hub.repository = "Qwen/Qwen3-8B"
    (block,) = manual.blocks(README, "console", "Size a fine-tune")
    with hub.running():
        manual.check_output(berth, block, HF_ENDPOINT=hub.url)


def test_the_python_example(python, drivers):
    (example,) = manual.blocks(README, "python")
    assert python.run("-c", example).stdout == "cpu\n"
    # The faster card is the second, which becomes cuda:0 once the other is hidden.
    drivers.install(rtx_3090(1), rtx_4090(2))
    assert python.run("-c", example).stdout == "cuda:0\n"
