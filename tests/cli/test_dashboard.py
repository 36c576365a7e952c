"""The dashboard of a real `berth serve`, in Chromium. The devices are made up."""

import contextlib
import shutil
import sys

import pytest

from cli.harness import GIB, skip
from cli.serving import HOSTILE, TOKEN, crowded, gpu, save, serving, workstation

pytestmark = pytest.mark.servers

# It can reach nothing but the test's own servers.
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def playwright(tool):
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    sys.path.append(str(tool("web") / "lib" / version / "site-packages"))
    try:
        from playwright import sync_api
    except ImportError as error:
        skip(f"Playwright is not installed for this {version}: {error}")
    sync_api.expect.set_options(timeout=30_000)
    return sync_api


@pytest.fixture
def expect(playwright):
    return playwright.expect


@pytest.fixture(scope="module")
def browser(playwright):
    program = shutil.which("chromium") or skip(
        "Chromium is not installed; ./dev test --all does that"
    )
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a server's page, which must throw nothing and load nothing from elsewhere."""

    @contextlib.contextmanager
    def open_page(server, **options):
        faults, requests = [], []
        with browser.new_context(**options) as context:
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(server.url)
            yield page
        assert faults == []
        assert all(url.startswith(server.url + "/") and TOKEN not in url for url in requests)

    return open_page


def show(berth, path, machine, *arguments, **variables):
    source = ["--from", save(path, machine), "--name", path.stem, "--interval", "0.1"]
    return serving(berth, *source, *arguments, **variables)


def resolve(page, **need):
    for name, value in need.items():
        page.fill(f"[name={name}]", value)
    page.get_by_role("button", name="Resolve").click()


def test_cards_follow_the_machine_and_the_form_gives_reasons(berth, tmp_path, visit, expect):
    path = tmp_path / "box.json"
    with show(berth, path, workstation()) as server, visit(server) as page:
        card = page.locator(".card", has_text="RTX 3090")
        expect(card.locator(".memory .row span:not(.dot)")).to_have_text(
            ["6.0 used", "10.0 leased", "8.0 free"]
        )
        widths = page.evaluate(
            "[...document.querySelectorAll('.bar')[1].children].map(each => each.offsetWidth)"
        )
        assert [round(24 * width / sum(widths)) for width in widths] == [6, 10, 8]
        expect(card).to_contain_text("fine-tune (4242)")
        expect(page.locator("#leases li")).to_contain_text(["16.0 GiB of cuda:1", "2 GPUs"])

        resolve(page, vram="12GiB")
        expect(page.locator("#answer strong")).to_have_text("box/cuda:0 · NVIDIA GeForce RTX 4090")
        expect(page.locator("#answer li")).to_contain_text("has 8 GiB available, needs 12 GiB")
        resolve(page, vram="plenty")
        expect(page.locator("#answer .error")).to_contain_text("vram: ")

        save(path, {"devices": [gpu(0, metrics={"utilization_ratio": 1, "temperature_c": 83})]})
        expect(page.locator("figcaption")).to_have_text(["Load100%", "Temperature83 °C"])
        points = page.locator("svg.load polyline").get_attribute("points").split()
        assert [float(point.split(",")[1]) for point in (points[0], points[-1])] == [74, 2]

        path.unlink()
        expect(page.locator("#health")).to_have_text("stale")
        expect(page.locator(".card")).to_contain_text("usage is unknown")
        server.stop()
        expect(page.locator("#health")).to_have_text("offline")


def test_cards_say_who_is_on_them_and_what_is_wrong(berth, tmp_path, visit, expect):
    with show(berth, tmp_path / "box.json", crowded()) as server, visit(server) as page:
        expect(page.locator(".card h3")).to_have_text(["cuda:0", "cuda:1", "cuda:2"])
        expect(page.locator(".processes li")).to_have_text(
            [
                "ada · jupyter (7)9.0 GiBno lease",
                "cy (61001) · python (10)1.0 GiBno lease",
                "bo · train (8)9.0 GiBlease big · overdrawn",
                "root · Xorg (9)4 MiBno lease",
                "cy (61001)2.0 GiB leasedlease later",
            ]
        )
        expect(page.locator(".idle")).to_contain_text("10.0 GiB held at no load for ")
        expect(page.locator("#leases .badge")).to_have_text(["overdrawn", "held"])
        counts = ["1 failed", "1 overdrawn", "1 idle"]
        expect(page.locator(".node > .row .badge")).to_have_text(counts)
        expect(page.locator(".faults code")).to_contain_text("nvidia-smi --gpu-reset -i 0000:")
        expect(page.locator(".faults .error")).to_contain_text(["2 uncorrected", "Xid 79"])
        expect(page.locator(".faults .info")).to_contain_text("Xid 31")


def test_other_nodes_appear_and_their_names_stay_text(berth, tmp_path, visit, expect, closed_port):
    hostile = workstation(name=HOSTILE, label=HOSTILE)
    hostile["devices"][0]["memory"] = {"total_bytes": 80 * GIB, "available_bytes": 80 * GIB}
    with show(berth, tmp_path / "<b>far.json", hostile) as far:
        nodes = ["--node", far.url, "--node", f"http://127.0.0.1:{closed_port}"]
        with show(berth, tmp_path / "box.json", workstation(), *nodes) as near, visit(near) as page:
            expect(page.locator(".card")).to_have_count(4)
            expect(page.locator(".node > .row .badge")).to_have_text("offline")
            resolve(page, vram="40GiB")
            expect(page.locator("#answer strong")).to_contain_text("<b>far/cuda:0")
            for place in ["#nodes", "#leases", "#answer"]:
                expect(page.locator(place)).to_contain_text("<img src=x")
            assert page.locator("main img, main b").count() == 0
            assert page.title() == "box · berth"
            expect(page.locator("#leases")).to_contain_text("16.0 GiB of box/cuda:1")
            page.fill("#filter", "box/")
            expect(page.locator(".card")).to_have_count(2)


def test_it_asks_for_the_token(berth, tmp_path, visit, expect):
    with (
        show(berth, tmp_path / "box.json", workstation(), BERTH_TOKEN=TOKEN) as server,
        visit(server) as page,
    ):
        for token, note in [("wröng€", "only in this tab"), (TOKEN, "is wrong")]:
            expect(page.locator("#sign-in-note")).to_contain_text(note)
            expect(page.locator("main")).to_be_hidden()
            page.fill("#token", token)
            page.press("#token", "Enter")
        expect(page.locator(".card")).to_have_count(2)
        page.reload()
        resolve(page, vram="12GiB")
        expect(page.locator("#answer strong")).to_contain_text("box/cuda:0")


def test_it_fits_a_phone_in_light_and_dark(berth, tmp_path, visit, expect):
    def brightness(style):
        colour = page.evaluate(f"getComputedStyle(document.body).{style}")
        return sum(map(int, colour.strip("rgb()").split(","))) / 3

    phone = {"viewport": {"width": 360, "height": 740}, "is_mobile": True}
    machine = workstation(name="W" * 200, label="W" * 200)
    with show(berth, tmp_path / "box.json", machine) as server, visit(server, **phone) as page:
        expect(page.locator(".card")).to_have_count(2)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.emulate_media(color_scheme="light")
        assert brightness("backgroundColor") - brightness("color") > 180
        page.emulate_media(color_scheme="dark")
        assert brightness("color") - brightness("backgroundColor") > 180
