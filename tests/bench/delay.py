"""A TCP proxy on loopback that adds a round trip, to the handshake too, and does not limit bandwidth."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def delayed(address: str, round_trip: float) -> Iterator[str]:
    """Yields the host:port that leads to `address`."""
    host, port = address.split(":")

    async def connect(client_reader, client_writer) -> None:
        await asyncio.sleep(round_trip)
        server_reader, server_writer = await asyncio.open_connection(host, port)
        await asyncio.gather(
            _relay(client_reader, server_writer, round_trip / 2), _relay(server_reader, client_writer, round_trip / 2)
        )

    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        server = runner.run(asyncio.start_server(connect, "127.0.0.1", 0, backlog=512))
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()


async def _relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
    def deliver(data: bytes) -> None:
        if not writer.is_closing():
            writer.write(data)

    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data := await reader.read(2**20):
            loop.call_later(delay, deliver, data)
    await asyncio.sleep(delay)
    writer.close()
