"""1,000 distinct deliveries, all sent at once, while 100 slow clients hold on and the first runs start."""

import asyncio
import contextlib
import json
import re
import resource
import selectors
import socket
import time
from pathlib import Path

from contrib.scripted_api import ScriptedApi
from tests.benchmarks.harness import Figure
from tests.support.server import Server, configure, head, payload

DELIVERIES, SLOW_CLIENTS = 1000, 100
GITHUBS_LIMIT = 10
MIB = 1024 * 1024


async def be_slow(port, kind, attached):
    """Drips its headers, or all but finishes a 1 MiB body. It comes back whenever it is cut off."""
    start = b"POST /webhook/github HTTP/1.1\r\nX-Slow: " if kind else head(b" " * MIB) + b" " * (MIB - 1000)
    while True:
        _, writer = await asyncio.open_connection("127.0.0.1", port)
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            writer.write(start)
            await writer.drain()
            attached.set()
            while True:
                await asyncio.sleep(0.5)
                writer.write(b"a")
                await writer.drain()


def request(number):
    body = json.dumps(payload(number, body="word " * 400) | {"padding": "x" * 11_000}).encode()  # GitHub's size
    return head(body, Connection="close") + body


def deliver(port, requests):
    """The wait for each reply. Bare sockets, because asyncio's would cost as much CPU as the server does."""
    waits = []
    with selectors.DefaultSelector() as waiting:
        for number, data in enumerate(requests, 1):
            started = time.perf_counter()
            connection = socket.create_connection(("127.0.0.1", port))
            connection.sendall(data)
            waiting.register(connection, selectors.EVENT_READ, (number, started))
        while waiting.get_map():
            for key, _ in waiting.select():
                waiting.unregister(key.fileobj)
                with key.fileobj as connection:
                    reply = connection.recv(4096, socket.MSG_WAITALL)
                number, started = key.data
                waits.append(time.perf_counter() - started)
                assert reply.endswith(f'{{"ok": true, "sessionName": "issue-{number}"}}'.encode()), reply
    return waits


async def load(port):
    requests = [request(number) for number in range(1, DELIVERIES + 1)]
    attached = [asyncio.Event() for _ in range(SLOW_CLIENTS)]
    slow = [asyncio.create_task(be_slow(port, at % 4 == 0, event)) for at, event in enumerate(attached)]
    await asyncio.gather(*(event.wait() for event in attached))
    waits = await asyncio.to_thread(deliver, port, requests)
    assert not any(task.done() for task in slow)
    return sorted(waits)


def measure(lab):
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with ScriptedApi() as api:
        lab.use_real_claude(api)
        configure(lab, lab.make_repo())
        server = Server(lab)
        waits = asyncio.run(load(server.port))
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) * 1024
        server.kill()
        Server(lab).stop()
        kept = {session["name"] for session in lab.json("list")}
    lost = sum(f"issue-{number}" not in kept for number in range(1, DELIVERIES + 1))
    p99 = waits[DELIVERIES * 99 // 100 - 1]
    note = f"median {waits[DELIVERIES // 2] * 1000:.0f} ms, 99th {p99 * 1000:.0f} ms, worst {waits[-1] * 1000:.0f} ms"
    yield Figure("`serve`, 99th percentile of 1,000 deliveries", p99 / GITHUBS_LIMIT, 0.1, "× GitHub's 10 s", note)
    yield Figure("`serve`, deliveries lost", lost, 0, "deliveries", "counted after a kill -9")
    yield Figure("`serve`, peak memory", peak / 1e6, 150, "MB", "with 100 slow clients")
