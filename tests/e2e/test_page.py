"""The pages and the SVG image in Chromium and Firefox."""
import os
import random
import re
import shutil
from pathlib import Path

import pytest

import viewing
from browsing import BACKSPACE, CONTROL, DOWN, ENTER, ESCAPE, FLAME_ROW, RIGHT, Page
from support import needs, wait_until
from synthetic import SECOND, Recording
from workloads import ROOT, chromium, firefox

pytest.importorskip("selenium.webdriver")
pytestmark = needs("chromium", "chromedriver")
in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)


@pytest.fixture(scope="module")
def started_chromium():
    with chromium.started(1366, 1000) as driver:
        yield driver


@pytest.fixture(scope="module")
def started_firefox():
    if not shutil.which("firefox-esr"):
        pytest.skip("needs firefox-esr")
    with firefox.started() as driver:
        yield driver


@pytest.fixture
def browser(request):
    name = getattr(request, "param", "chromium")
    driver = request.getfixturevalue(f"started_{name}")
    yield driver
    assert name != "chromium" or driver.get_log("browser") == []


@pytest.fixture
def page_of(cleanperf, browser):
    def export(*flags):
        cleanperf("export", "-o", "page.html", *flags)
        return Page(browser, "page.html")

    return export


def assert_share(text, part, whole):
    number = text.strip("<>%")
    step = 10 ** -len(number.partition(".")[2])
    assert float(number) == pytest.approx(100 * part / (whole or 1), abs=step + 0.01)


def assert_agrees_with_its_command(cleanperf, page):
    def report(keys, *flags):
        result = cleanperf.json(*page.command()[1:], "--json", "--sort", keys, *flags)
        return result, next(event for event in result["events"] if event["name"] == name)

    def periods(key):
        return {str(row[key]): row["period"] for row in report(key, "--no-children")[1]["rows"]}

    name = page.text("#event option:checked")
    result, event = report("symbol")
    assert page.samples() == event["samples"], page.command()
    rows = [(row["symbol"], row["samples"]) for row in event["rows"]]
    for function, own, total, samples, *_ in page.cells("#rows tr"):
        assert (function, int(samples.replace(",", "") or 0)) in rows
        if [known for known, _ in rows].count(function) == 1:
            row = next(row for row in event["rows"] if row["symbol"] == function)
            assert_share(own or "0", row["period"], event["period"])
            assert_share(total, row["children_period"], event["period"])
    contexts = periods("context")
    for chip in page.texts("#contexts [aria-pressed=true]"):
        context, text = re.fullmatch(r"([a-z ]+)(.*)", chip).groups()
        if "threads" not in context:
            assert_share(text, contexts[context], event["period"])
    group = page.text("#group option:checked")
    lanes = periods({"threads": "tid", "names": "comm", "processes": "tgid", "CPUs": "cpu"}[group])
    for _, title, number, text in page.cells("button.lane-name"):
        if text and not title.startswith("[") and "more" not in title:
            key = number or title.removeprefix("CPU ")
            own = sum(period for name, period in lanes.items() if name.split(":")[0] == key)
            assert_share(text, own, event["period"])
    for text, counter in zip(page.texts(".counter .figure"), result["counters"]):
        if counter["mean_rate"]:
            number, unit = re.fullmatch(r"([\d.]+) ?(.+)", text).groups()
            scale = 1000 ** ("kMG".find(unit[0]) + 1)
            assert float(number) * scale == pytest.approx(counter["mean_rate"], rel=0.006)


def wander(page, rng):
    def click_any(selector, **options):
        if count := len(page.texts(selector)):
            page.click(selector, rng.randrange(count), **options)

    rng.choice(
        [
            lambda: page.drag(rng.uniform(0.01, 0.5), rng.uniform(0.6, 1.01)),
            lambda: page.wheel(rng.uniform(0.1, 0.9), rng.choice([-300, 200])),
            lambda: click_any("button.lane-name"),
            lambda: click_any("button.lane-name", holding=CONTROL),
            lambda: click_any("#contexts button"),
            lambda: page.run(
                "const menu = document.getElementById('group');"
                "menu.selectedIndex = arguments[0] % menu.length;"
                "menu.dispatchEvent(new Event('input'))",
                rng.randrange(12),
            ),
            lambda: page.zoom(rng.randrange(1, 7), rng.uniform(0.01, 0.6)),
            lambda: page.zoom(rng.randrange(1, 5), rng.uniform(0.01, 0.6)),
            lambda: page.click("#pane button", rng.randrange(2)).zoom(rng.randrange(1, 4), 0.02),
            lambda: page.click("#fold").zoom(rng.randrange(3, 6), 0.02),
            lambda: page.type(ESCAPE),
            lambda: page.click("#whole"),
        ]
    )()


@in_both_browsers
@pytest.mark.parametrize("subject", ["large machine", "inlining", "waits"])
def test_random_views_agree_with_the_command_shown(cleanperf, page_of, program, subject):
    flags = ()
    if subject == "large machine":
        flags = viewing.large_machine(seed=1)
    elif subject == "inlining":
        cleanperf("record", "-g", "--read", "page-faults", program("wordcount"), 1)
    else:
        cleanperf("record", "--off-cpu", program("waits", "-O2", "-pthread"), 0.05, 2)
        flags = ("--wall",)
    page, rng, commands = page_of(*flags), random.Random(subject), set()
    for _ in range(int(os.environ.get("CLEANPERF_PAGE_STEPS", 16))):
        wander(page, rng)
        assert_agrees_with_its_command(cleanperf, page)
        commands.add(page.text("#command"))
    assert len(commands) > 4
    assert page.run("return performance.getEntriesByType('resource')") == []


def test_leaving_out_idle_takes_its_interrupts_too(page_of):
    recording = Recording()
    recording.records.append(recording.event.comm(b"swapper", pid=0))
    recording.sample("main;work", 37, cpu=0)
    recording.sample("main;work", 3, cpu=1)
    recording.sample("do_idle;default_idle", 30, pid=0, cpu=1)
    recording.sample(f"do_idle;{viewing.RECEIVE}", 5, pid=0, cpu=1)
    page = page_of(*recording.write()).choose("#group", "cpu").click("#contexts [value=idle]")
    assert page.texts(".lane-name") == ["CPU 092.5%", "CPU 17.5%"]
    assert page.command()[-1] == "--exclude-idle" and page.click("#whole").samples() == 75


def test_dragging_over_a_spike_narrows_everything(page_of):
    page = page_of(*viewing.spiked())
    assert page.texts(".lane-name") == ["traffic1.81 kB/s", "app10090.0%", "[softirq:NET_RX]10.0%"]
    page.drag(0.58, 0.42)
    assert page.texts(".lane .figure") == ["9 kB/s", "100.0%", "0.0%"]
    assert page.functions()[0] == ("copy", page.samples()) and 150 < page.samples() < 170
    assert {page.frame(3, across).split()[0] for across in (0.25, 0.75)} == {"load", "save"}
    page.click("#magnify")
    assert page.texts(".lane .name") == ["traffic", "app"], "lanes are those of the time in view"
    assert dict(page.drag(0.1, 0.4).functions()).keys() == {"main", "load", "copy"}
    assert page.click("#whole").samples() == 1000


def test_a_drag_past_the_edge_has_the_last_sample(cleanperf, page_of):
    recording = Recording()
    for step in range(10):
        recording.sample("main", time=SECOND + step * 100_000_777)
    page = page_of(*recording.write()).drag(0.5, 1.02)
    assert page.samples() == cleanperf.report(*page.command()[2:])["events"][0]["samples"] == 5


@in_both_browsers
def test_moving_in_time_and_back(page_of):
    page = page_of(*viewing.spiked())
    assert page.wheel(0.5, -347).samples() == pytest.approx(500, abs=60)
    assert "udp_rcv" in dict(page.drag(0.9, 0.1, "#axis").functions())
    page.type(BACKSPACE)
    wait_until(lambda: "udp_rcv" not in dict(page.functions()))
    page.click("#whole").run("document.getElementById('plot').focus()")
    assert dict(page.type("++" + RIGHT * 8).functions())["udp_rcv"] == 100
    assert page.samples() == pytest.approx(250, abs=1)


def test_a_chosen_lane_outlasts_other_choices(cleanperf, page_of, program):
    two = ("-e", "cpu-clock,page-faults,alignment-faults", "-c", 50000)
    script = (
        f"exec {program('spin')} 20 & for i in 1 2 3 4 5 6 7; do {program('spin')} 2; done; wait"
    )
    cleanperf("record", *two, "sh", "-c", script)
    page = page_of().click("button.lane-name")
    assert page.text(".lane .name") == "sh → spin"
    chosen, samples = page.command(), page.samples()
    assert page.click("[data-key=' more threads…']").samples() == samples
    assert page.choose("#event", "2").command() == chosen
    assert "alignment-faults" in page.text("#scarcity")
    assert page.choose("#event", "0").samples() == samples


def test_lanes_are_found_and_chosen_together(page_of):
    page = page_of(*viewing.large_machine(seed=2)).click("#lane-search").type("/^599/")
    ids = page.texts("button.lane-name .id")
    assert ids and all(number.startswith("599") for number in ids if number)
    tids = page.click("#choose-found").command()[-1].split(",")
    assert len(tids) > 4 and {tid[:3] for tid in tids} == {"599"}


def test_zoom_and_inversion(page_of):
    page = page_of(*viewing.mixed())
    assert page.frame(3, 0.3).startswith("parse 60.00% · 60 samples")
    assert page.zoom(3, 0.3).frame(4, 0.9).startswith("check 20.00% of all · 20 samples")
    assert page.functions()[:2] == [("copy", 40), ("check", 20)]
    assert page.click("#unzoom").frame(1, 0.8).startswith("[softirq:NET_RX] 25.00%")
    page.click("#pane [value=inverted]")
    assert page.frame(1, 0.25).startswith("copy 50.00%")
    assert page.frame(2, 0.45).startswith("emit 10.00%")


def test_inverted_bills_inlined_code_as_the_table_does(cleanperf, page_of, program):
    cleanperf("record", "-g", program("namesakes", "-O2", "-g"))
    page = page_of().click("#pane [value=inverted]")
    name, own, *_ = page.cells("#rows tr")[0]
    assert page.frame(1, 0.01).startswith(f"{name} {own}")


def test_callers_and_callees_are_merged(page_of):
    page = page_of(*viewing.mixed()).type("/emit").click("#rows tr").click("[value=calls]")
    assert page.frame(0, 0.5, "#callees").startswith("emit 15.00%")
    assert page.frame(1, 0.3, "#callees").startswith("copy 10.00%")
    page.run("document.getElementById('callers').focus()")
    assert page.type("\ue013" + RIGHT).text("#details").startswith("serve 5.00%")
    assert page.type(ENTER).frame(0, 0.5, "#callees").startswith("serve 5.00%")


def test_source_and_instructions(cleanperf, page_of, program):
    cleanperf("record", "-g", program("spin", "-O2", "-g"), 100)
    assert "--no-source leaves them out" in cleanperf("export", "-o", "page.html").stderr
    page = page_of().drag(0.2, 0.7).click("[value=source]")
    (event,) = cleanperf.report(*page.command()[2:], "--no-children", "-s", "srcline")["events"]
    top = event["rows"][0]
    number = top["srcline"].removeprefix("spin.c:")
    lines = {place: (count, text) for _, _, count, place, text, _ in page.cells(".code-line")}
    source = (ROOT / "workloads/spin.c").read_text().splitlines()
    assert lines[number] == (str(top["samples"]), source[int(number) - 1].expandtabs())
    code = page.click("[value=code]").cells(".code-line")
    assert sum(int(line[2] or 0) for line in code) == page.functions()[0][1]
    assert any(line[4].startswith("ret") for line in code)

    page = page_of("--no-source").click("[value=source]")
    assert page.texts(".code-line") and not any(page.texts(".code-line .text"))


def test_narrow_frames_show_a_match_and_open(page_of):
    recording = Recording()
    recording.sample("main;heavy", 5000)
    for index in range(400):
        recording.sample(f"main;light_{index};{'needle' if index == 399 else 'leaf'}")
    page = page_of(*recording.write())
    assert page.frame(3, 0.97) == "400 narrow frames Click to open."
    assert "A match is in here" in page.type("/needle").frame(3, 0.97)
    for _ in range(2):
        page.zoom(3, 0.97)
    assert page.frame(3, 0.001).startswith("light_")


def test_a_picked_function_comes_into_view(page_of):
    recording = Recording()
    recording.sample("main;wide", 100)
    recording.sample(";".join(["main", *(f"deep_{level}" for level in range(90))]), 150)
    page = page_of(*recording.write())
    page.run("document.getElementById('flames').scrollTop = 0")
    page.click("#rows tr")
    rows = page.run("return document.getElementById('flames').clientHeight") // FLAME_ROW
    assert any(page.frame(rows - up, 0.1).startswith("deep_89") for up in (1, 0))


def test_recursion_folds(page_of):
    recording = Recording()
    for depth in range(1, 5):
        recording.sample("main;" + "walk;visit;" * depth + "leaf", 25)
    page = page_of(*recording.write()).click("#fold")
    assert page.frame(5, 0.9).startswith("leaf 100.00%")


def test_long_names_keep_their_method(cleanperf, page_of):
    recording = Recording()
    arguments = ",".join(["std::basic_string<char,std::allocator<char>>"] * 14)
    for kind in ("int", "long"):
        recording.sample(f"main;lib::table<{kind},{arguments}>::insert", 60)
    shown = page_of(*recording.write()).texts("#rows .name")[:2]
    assert len(set(shown)) == 2 and all("insert" in name and len(name) <= 48 for name in shown)


def test_two_builds_of_a_library_differ(cleanperf, page_of, program):
    for folder, level in ("old", "-O1"), ("new", "-O2"):
        Path(folder).mkdir()
        shutil.copy(program("spin", level), f"{folder}/spin")
    cleanperf("record", "sh", "-c", "old/spin 30; new/spin 30")
    assert sorted(text[-5:] for text in page_of().texts("td.binary")[:2]) == ["/new)", "/old)"]


def test_search_marks_frames_and_narrows_the_table(page_of):
    page = page_of(*viewing.mixed())
    parse, scan = page.pixel(3, 0.3), page.pixel(4, 0.3)
    assert page.type("/PARS").text("#matched") == "60.00% matched"
    assert page.functions() == [("parse", 0)]
    assert page.pixel(3, 0.3) == parse and page.pixel(4, 0.3) != scan
    for query, answer in [
        ("/^(parse|copy)$/", "70.00% matched"),
        ("/(/", "Not a regular expression"),
        ("absent", "No match"),
    ]:
        assert page.type(ESCAPE).type(query).text("#matched") == answer


@in_both_browsers
def test_the_keyboard_does_it_all_and_keeps_the_focus(page_of):
    page = page_of(*viewing.mixed())
    page.run("document.querySelector('#contexts [value=softirq]').focus()")
    assert page.type(ENTER).samples() == 75 and page.focus() == "softirq"
    page.run("document.querySelector('button.lane-name').focus()")
    assert page.type(ENTER).samples() == 70 and page.focus() == "tid:100"
    page.run("document.getElementById('flames').focus()")
    assert page.type(DOWN * 3 + RIGHT + ENTER).samples() == 10 and page.focus() == "flames"
    assert page.type(ESCAPE).samples() == 70
    page.run("document.querySelector('#rows [tabindex=\"0\"]').focus()")
    assert page.type(DOWN + ENTER).text("#details .name") == "check"
    assert page.run("return document.activeElement.dataset.copy") == "check"


@in_both_browsers
def test_the_address_keeps_the_view(page_of, browser):
    page = page_of(*viewing.spiked()).drag(0.3, 0.95).click("button.lane-name").zoom(3, 0.1)
    page.click("th [value=total]")
    view = page.text("#command"), page.functions()
    linked = Page(browser, "page.html", page.run("return location.hash"))
    assert (linked.text("#command"), linked.functions()) == view and view[1][0][0] == "main"
    nonsense = "#event=7&from=9&to=2&zoom=x&zoom=1e9&lanes=tid:$(id)&hidden=kernel&hidden=softirq"
    nonsense += "&group=constructor&pane=x&order=x&picked=x&moreLanes=99&skipped=99"
    assert Page(browser, "page.html", nonsense).samples() == 1000


def test_table_sorts_and_picks(page_of):
    page = page_of(*viewing.mixed())
    assert page.functions()[:4] == [("copy", 50), ("udp_rcv", 25), ("check", 20), ("emit", 5)]
    assert page.click("th [value=total]").functions()[:2] == [("main", 0), ("parse", 0)]
    assert page.click("th [value=name]").functions()[0][0] == "check"
    assert page.click("th [value=name]").functions()[0][0] == "udp_rcv"
    assert page.click("#rows tr").text("#matched") == "25.00% matched"


def test_colours_and_themes(page_of):
    page = page_of(*viewing.mixed())

    def brightness():
        colour = page.run("return getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    red, green, blue, _ = page.pixel(2, 0.3)
    assert red < green < blue, "the kernel is blue"
    red, green, blue, _ = page.pixel(2, 0.8)
    assert green < red < blue, "a softirq is violet"
    assert brightness() > 200
    page.click("#theme")
    assert brightness() < 50


def test_names_stay_text(cleanperf, page_of, browser):
    page = page_of(*viewing.hostile(), "--title", "</title><script>fail()</script>")
    page.choose("#group", "name").click("[data-key=' more names…']")
    assert set(page.texts(".lane .name")) == {*viewing.HOSTILE_NAMES.values(), '=1+1,"x"'}
    assert page.functions()[0] == ("<img/src=x>", 6)
    assert page.frame(3, 0.1).startswith("<img/src=x> ")
    assert page.text("h1") == "</title><script>fail()</script>"
    assert "Only 6 samples" in page.text("#scarcity") and page.text("#rows .share") == "100%"
    for index in range(6):
        address = page.click("button.lane-name", index).run("return location.hash")
        page = Page(browser, "page.html", address)
        assert cleanperf.report(*page.command()[2:])["events"][0]["samples"] == page.samples() == 1
    assert len(page.texts("script")) == 2 and not page.texts("img")


def test_an_empty_page_says_why_and_keeps_its_counters(page_of):
    page = page_of(*viewing.mixed(), "--comms", "absent")
    assert re.match("Nothing to show: .*filters", page.text("#scarcity"))
    assert page.texts(".lane-name") == ["traffic700 B/s"]


@in_both_browsers
def test_the_page_of_a_comparison(cleanperf, browser):
    for name, solve in ("before", 2000), ("after", 6000):
        recording = Recording()
        recording.sample("main;parse", 3000)
        recording.sample("main;<b>solve</b>", solve)
        flags = recording.write()
        os.rename("perf.data", name)
    (event,) = cleanperf.json("diff", "--json", "--page", "d.html", *flags, "before", "after")[
        "events"
    ]
    page = Page(browser, "d.html")
    interval = f"+4 M ± {event['rows'][0]['margin'] / 1000:.0f} k"
    assert page.cells("#rows tr")[0][:4] == ["<b>solve</b>", "2 M", "6 M", f"{interval}+200.0%"]
    assert page.frame(2, 0.3) == "<b>solve</b> 2 M to 6 M" and "+4 M ±" in page.text("#tooltip")
    red, green, _, _ = page.pixel(2, 0.3)
    assert red > green + 50
    assert page.click("[value=before]").frame(2, 0.3).startswith("parse")


def test_the_page_of_compare(cleanperf, browser, program):
    spin = program("spin")
    cleanperf("compare", "-r", 4, "--page", "c.html", f"{spin} 5", f"{spin} 20")
    page = Page(browser, "c.html")
    assert "task-clock" in page.text("#preface") and page.cells("#rows tr")[0][0] == "churn"
    assert os.listdir() == ["c.html"]


def test_the_image_zooms_and_searches_what_is_not_drawn(cleanperf, browser):
    recording = Recording()
    recording.sample(";".join(["main", "parse", *(f"deep_{level}" for level in range(99))]), 10000)
    recording.sample("main;emit", 19400)
    for index in range(600):
        recording.sample(f"main;light_{index};needle")
    cleanperf("export", "-o", "image.svg", *recording.write())
    browser.get(Path("image.svg").resolve().as_uri())

    def box(name):
        return browser.find_element("xpath", f"//*[starts-with(*[1], '{name} (')]/*[2]")

    assert box("all").location["y"] < 150
    for query, answer in ("NEEDLE", "2.00%"), ("/^(needle|emit)$/", "66.67%"):
        browser.execute_script("search(arguments[0])", query)
        wait_until(lambda: browser.find_element("css selector", ".control").text.endswith(answer))
    browser.execute_script("arguments[0].parentNode.onclick()", box("parse"))
    assert box("deep_0").size["width"] == pytest.approx(box("all").size["width"], abs=1)
    assert not box("emit").is_displayed()
