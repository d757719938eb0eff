"""Uses a page as a reader does, in Chromium or Firefox."""
import shlex
from pathlib import Path

from workloads import chromium

FLAME_ROW = 19  # Pixels.
ESCAPE, ENTER, BACKSPACE, CONTROL = "\ue00c", "\ue007", "\ue003", "\ue009"
LEFT, UP, RIGHT, DOWN = "\ue012", "\ue013", "\ue014", "\ue015"

_PLACE = """const element = document.querySelectorAll(arguments[0])[arguments[1]];
    element.scrollIntoView({block: "nearest"});
    const {x, y, width, height} = element.getBoundingClientRect();
    return [x, y, element.clientWidth || width, height];"""
_CELLS = """return [...document.querySelectorAll(arguments[0])].map((row) => (
    [row.dataset.copy, ...[...row.children].map((cell) => cell.textContent)]))"""


class Page:
    def __init__(self, browser, path, address=""):
        self.browser = browser
        browser.get("about:blank")
        browser.get(Path(path).resolve().as_uri() + address)
        chromium.wait_until_drawn(browser)

    def run(self, script, *arguments):
        result = self.browser.execute_script(script, *arguments)
        chromium.wait_until_drawn(self.browser)
        return result

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def cells(self, selector):
        """For each element, its whole name and the texts of its children."""
        return self.browser.execute_script(_CELLS, selector)

    def samples(self):
        return int(self.text("#samples").replace(",", ""))

    def functions(self):
        """Each row's name and own samples, in the table's order."""
        return [(row[0], int(row[3].replace(",", "") or 0)) for row in self.cells("#rows tr")]

    def command(self):
        return shlex.split(self.text("#command"))

    def focus(self):
        script = "const {id, dataset} = document.activeElement; return id || dataset.key"
        return self.browser.execute_script(script)

    def _perform(self, kind, *actions):
        source = {"type": kind, "id": kind, "actions": list(actions)}
        self.browser.execute("actions", {"actions": [source]})
        chromium.wait_until_drawn(self.browser)
        return self

    def _point(self, selector, across=0.5, down=None, index=0):
        """At a fraction of an element's width, and so many pixels from its top."""
        x, y, width, height = self.browser.execute_script(_PLACE, selector, index)
        down = min(height / 2, 10) if down is None else down
        return {"x": round(x + across * width), "y": round(y + down), "duration": 0}

    def _press(self, start, *more):
        down, up = ({"type": name, "button": 0} for name in ("pointerDown", "pointerUp"))
        first, *others = ({"type": "pointerMove", **point} for point in (start, *more))
        return self._perform("pointer", first, down, *others, up)

    def click(self, selector, index=0, holding=None):
        if holding:
            self._perform("key", {"type": "keyDown", "value": holding})
        self._press(self._point(selector, index=index))
        return self._perform("key", {"type": "keyUp", "value": holding}) if holding else self

    def type(self, keys):
        actions = ({"type": name, "value": key} for key in keys for name in ("keyDown", "keyUp"))
        return self._perform("key", *actions)

    def choose(self, selector, value):
        script = """const menu = document.querySelector(arguments[0]);
            menu.value = arguments[1]; menu.dispatchEvent(new Event("input"))"""
        self.run(script, selector, value)
        return self

    def drag(self, start, end, selector="#plot"):
        first = self._point("#axis", start)
        first["y"] = self._point("#axis" if selector == "#axis" else "#lane-window")["y"]
        return self._press(first, {**first, "x": self._point("#axis", end)["x"]})

    def wheel(self, across, pixels):
        point = {**self._point("#axis", across), "deltaX": 0, "deltaY": pixels}
        return self._perform("wheel", {"type": "scroll", **point})

    def _frame(self, depth, across, graph):
        return self._point(graph, across, (depth + 0.5) * FLAME_ROW)

    def frame(self, depth, across=0.5, graph="#flames"):
        """The first two lines of a box's tooltip; `depth` counts from the top of the window."""
        self._perform("pointer", {"type": "pointerMove", **self._frame(depth, across, graph)})
        return " ".join(self.texts("#tooltip div")[:2])

    def zoom(self, depth, across, graph="#flames"):
        return self._press(self._frame(depth, across, graph))

    def pixel(self, depth, across):
        script = """const canvas = document.querySelector("#flames canvas"), [x, y] = arguments;
            return [...canvas.getContext("2d").getImageData(x * canvas.width, y, 1, 1).data]"""
        return self.browser.execute_script(script, across, depth * FLAME_ROW + 2)
