"""Draws the README's picture from the demo. Needs resvg-py, and the Fira Code font on the system."""

import asyncio
import sys
import tempfile
from pathlib import Path

import resvg_py

CHECKOUT = Path(__file__).parents[1]
sys.path.append(str(CHECKOUT / "tests"))

from evaldesk.workflows.project import Project  # noqa: E402
from evaldesk.workflows.upkeep.demo import prepare_demo  # noqa: E402
from support.workstation import workstation  # noqa: E402

FONT = "Fira Code"


async def picture(project: Project) -> bytes:
    async with workstation(project, size=(146, 34)) as desk:
        await desk.until(" HOLD ")
        svg = desk.app.export_screenshot().replace("✗", "×")  # the font has no ✗, and its stand-in is too wide
    return bytes(resvg_py.svg_to_bytes(svg_string=svg, monospace_family=FONT, sans_serif_family=FONT))


with tempfile.TemporaryDirectory() as folder:
    (CHECKOUT / "docs" / "compare.png").write_bytes(asyncio.run(picture(prepare_demo(Path(folder)))))
