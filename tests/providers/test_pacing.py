import asyncio

from evaldesk.providers.faults import Fault
from evaldesk.providers.pacing import Pacer


async def test_calls_at_once_fall_while_the_server_is_busy_and_then_recover():
    pacer, active, capacity, seen, refused = Pacer("server", 6, 60), 0, 4, [], 0

    async def attempt():
        nonlocal active, refused
        active += 1
        seen.append(crowd := active)
        await asyncio.sleep(0)
        active -= 1
        if crowd > capacity:
            refused += 1
            raise Fault.of_reply(429, {}, {"retry-after": "0"})

    async def work(calls):
        for _ in range(calls):
            await pacer.call(attempt)

    await asyncio.gather(*(work(20) for _ in range(32)))
    assert max(seen[:32]) == 32
    assert max(seen[200:]) <= 8
    assert refused < 32 * 20 / 4

    capacity = 1000
    await asyncio.gather(*(work(40) for _ in range(32)))
    assert max(seen[-500:]) >= 24
