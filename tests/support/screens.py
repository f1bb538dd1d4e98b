"""For tests of screens: typing ahead, and text snapshots, which EVALDESK_UPDATE_LAYOUTS=1 writes anew."""

import os
import re
from difflib import unified_diff
from pathlib import Path

from textual import events

_FOLDER = Path(__file__).parents[1] / "tui" / "layouts"
_VARYING = re.compile(r"(\d{4}-)?\d\d-\d\d \d\d:\d\d|\b[0-9a-f]{8,12}\b")


async def type_ahead(driver, *keys):
    """Deliver the keys all at once, as a terminal does with fast typing, then wait for what they set off."""
    for key in keys:
        driver.app.post_message(events.Key(key, key if len(key) == 1 else None))
    await driver.settle()


def assert_layout(name, screen):
    """Times, ids and hashes are masked."""
    text, path = _VARYING.sub(lambda found: "#" * len(found[0]), screen) + "\n", _FOLDER / f"{name}.txt"
    if os.environ.get("EVALDESK_UPDATE_LAYOUTS"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
    wanted = path.read_text("utf-8")
    assert text == wanted, "".join(unified_diff(wanted.splitlines(True), text.splitlines(True)))
