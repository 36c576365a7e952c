"""Takes docs/dashboard.png from two real servers with made-up GPUs.

usage, in tests/, with Playwright on PYTHONPATH: python3 -m cli.draw_dashboard BUILD_FOLDER
"""

import math
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from cli.harness import REPOSITORY, Berth
from cli.serving import save, troubled, workstation
from cli.test_dashboard import CHROMIUM_FLAGS, resolve, show


def with_load(machine, step):
    """Varies the load of the second GPU, so that its plots show something."""
    load = 0.8 + 0.15 * math.sin(step / 3)
    machine["devices"][1]["metrics"] |= {"utilization_ratio": load, "temperature_c": 55 + step // 3}
    return machine


def take_picture(berth, folder):
    rack, desk = folder / "rack-1.json", folder / "workstation.json"
    with (
        show(berth, rack, troubled()) as far,
        show(berth, desk, workstation(), "--node", far.url) as near,
        sync_playwright() as driver,
    ):
        program = shutil.which("chromium")
        browser = driver.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1320, "height": 600})
        page.goto(near.url)
        for step in range(60):
            save(rack, with_load(troubled(), step))
            save(desk, with_load(workstation(), step))
            page.wait_for_timeout(200)
        resolve(page, vram="16GiB")
        page.wait_for_selector("#answer strong")
        page.screenshot(path=REPOSITORY / "docs/dashboard.png", full_page=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        variables = {"HOME": home, "BERTH_STATE_DIR": home, "LANG": "C.UTF-8"}
        take_picture(Berth(Path(sys.argv[1]).resolve() / "bin/berth", variables), Path(home))
