"""Driving the workstation by its keys."""

import asyncio
from contextlib import asynccontextmanager

from evaldesk_tui.app import Workstation


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys):
        """Press each key and wait for all that it set off, background jobs included."""
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def type(self, text):
        await self.pilot.press(*text)
        await self.settle()

    async def settle(self):
        async with asyncio.timeout(120):
            await self.pilot.pause()
            while not self.app.tasks.idle:
                await asyncio.sleep(0.01)
                await self.pilot.pause()
            await self.pilot.pause()

    async def until(self, text):
        """Wait for a text that depends on another process."""
        for _ in range(1200):
            if text in self.screen:
                return
            await self.pilot.pause(0.05)
        raise AssertionError(f"{text!r} never appeared in:\n{self.screen}")

    @property
    def screen(self):
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    @property
    def notices(self):
        return [notification.message for notification in self.app._notifications]


@asynccontextmanager
async def workstation(project, suite=None, size=(160, 45), run=None):
    async with Workstation(project, suite, run).run_test(size=size) as pilot:
        driver = Driver(pilot)
        await driver.settle()
        yield driver
        assert not [notice for notice in driver.notices if notice.startswith("Unexpected")]
