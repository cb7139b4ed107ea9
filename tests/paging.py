"""Run a page below the browser, and read what it would send."""

import base64
import json
import re
from pathlib import Path

from streamlit.testing.v1 import AppTest

from pages.parts import uploads
from pages.parts.state import Session
from riskcore.io.parts import File


def upload(session, kind, files, beside_others):
    """Give a session files that are known to be of one kind."""
    for name, data in files:
        uploads.add(session, kind, File.open(name, data), beside_others)


def unpacked(sent):
    """What was sent, with the maps' badges as plain text, so that a search for leaks reads them too."""
    return re.sub(r"application/json;base64,([\w+/=]+)", lambda tile: base64.b64decode(tile[1]).decode(), sent)


class Page:
    """One page, on the review and workspace that were `made` or else on the sample."""

    def __init__(self, name, made=None, **view):
        self.name = name
        self.app = AppTest.from_file(Path(__file__).parent.parent / "app.py", default_timeout=120)
        if made:
            session = Session(made.review, made.workspace)
            self.app.session_state["session"] = session
            session.view = session.view.replace(**view)
        self.app.switch_page(f"pages/{name}.py")
        self.run()

    @property
    def session(self):
        return self.app.session_state["session"]

    def run(self, state=()):
        for key, value in dict(state).items():
            self.app.session_state[key] = value
        self.app.run()
        assert not self.app.exception
        assert 'class="problem"' not in self.html, self.html[self.html.find('class="problem"') :][:200]
        return self

    def open(self, tab, **choices):
        return self.run({f"{self.name} tab": tab} | {f"{self.name} {key}": name for key, name in choices.items()})

    def click(self, label, tab=None):
        """Click the first button whose label begins so. The page may then show a problem."""
        next(button for button in self.app.button if button.label.startswith(label)).click()
        if tab:
            self.app.session_state[f"{self.name} tab"] = tab
        assert not self.app.run().exception
        return self

    @property
    def problem(self):
        return self.html.partition('class="problem"')[2].partition("</div>")[0]

    @property
    def downloads(self):
        return [button.proto.label for button in self.app.get("download_button")]

    @property
    def saved(self):
        """The text of the file that the page has just sent to be saved."""
        return self.sent("file")["file"]["text"]

    def put(self, path, value):
        self.session.put(path, value)
        return self.run()

    def visit(self):
        """Yield the page at each tab in turn, and at each panel further in."""
        tabs = [tab.label for tab in self.app.tabs]
        assert tabs
        yield self.put("view.walking", True)
        self.put("view.walking", False)
        for tab in tabs:
            yield self.open(tab)
            for group in [group for group in self.app.get("button_group") if group.key]:
                for option in group.options:
                    if option != group.value:
                        yield self.run({f"{self.name} tab": tab, group.key: option})

    @property
    def html(self):
        return " ".join(element.proto.body for element in self.app.get("html"))

    @property
    def steps(self):
        """The walk-through's steps. The page then goes back to what it showed."""
        was_walking = self.session.view.walking
        steps = self.put("view.walking", True).sent("steps")["steps"]
        self.put("view.walking", was_walking)
        return steps

    def sent(self, key):
        """The data that the first component with this key was sent."""
        sent = (json.loads(element.proto.json) for element in self.app.get("bidi_component"))
        return next(data for data in sent if key in data)

    @property
    def tables(self):
        return [element.value for element in self.app.dataframe]

    @property
    def map(self):
        maps = self.app.get("deck_gl_json_chart")
        return json.loads(maps[-1 if self.name == "colocation" else 0].proto.json)

    def layer(self, name):
        return next((layer["data"] for layer in self.map["layers"] if layer["id"].split()[0] == name), [])

    def badges(self, steps_in=0, unprotected=False):
        """The badges that show when the map is zoomed in by so many steps."""
        drawn = json.loads(self.app.get("deck_gl_json_chart")[0].proto.json) if unprotected else self.map
        zoom = drawn["initialViewState"]["zoom"] + steps_in
        (tile,) = (
            layer["data"]
            for layer in drawn["layers"]
            if layer["id"].startswith("badges")
            and layer.get("visibleMinZoom", -99) <= zoom <= layer.get("visibleMaxZoom", 99)
        )
        features = json.loads(base64.b64decode(tile.partition(",")[2]))
        return [feature["properties"] | {"p": feature["geometry"]["coordinates"]} for feature in features]

    @property
    def everything(self):
        """All that reaches the browser, shown or not."""
        protos = " ".join(str(getattr(element, "proto", "")) for element in self.app.main)
        return unpacked(protos) + " ".join(table.to_csv() for table in self.tables)
