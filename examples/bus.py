"""Publish bars to barcast, and read its messages, with pyarrow and a plain socket.

    python bus.py publish SYMBOL TIMEFRAME BARS.csv
    python bus.py read RUN KIND [SYMBOL TIMEFRAME]

A file to publish has the columns time (in UTC), open, high, low, close, tick_volume and spread. `read` shows the
latest message of a kind: bars, features, forecasts, calibrated or ledger.

It speaks to a server with no TLS and no users, at $BARCAST_NATS. For any other, send the same requests with nats-py.
"""

import base64
import json
import os
import re
import socket
import sys
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.csv

ROWS_IN_A_MESSAGE = 10_000  # A NATS server takes 1 MB by default.


def request(subject: str, payload: bytes) -> dict[str, Any]:
    server = urlsplit(os.environ.get("BARCAST_NATS") or "nats://127.0.0.1:4222")
    inbox = f"_INBOX.{os.urandom(8).hex()}"
    commands = f'CONNECT {{"verbose":false}}\r\nSUB {inbox} 1\r\nPUB {subject} {inbox} {len(payload)}\r\n'
    with socket.create_connection((server.hostname, server.port), timeout=10) as connection:
        connection.sendall(commands.encode() + payload + b"\r\n")
        with connection.makefile("rb") as lines:
            header = next(line for line in lines if line.startswith(b"MSG"))
            reply: dict[str, Any] = json.loads(lines.read(int(header.split()[-1])))
    if "error" in reply:
        raise RuntimeError(reply["error"]["description"])
    return reply


def series_key(symbol: str, timeframe: str) -> str:
    """In a subject, a symbol's bytes other than letters, digits, - and _ are written as =XX."""
    escaped = re.sub(rb"[^A-Za-z0-9_-]", lambda found: b"=%02X" % found[0][0], symbol.encode())
    return f"{escaped.decode()}.{timeframe}"


def publish(symbol: str, timeframe: str, bars: pa.Table) -> None:
    for batch in bars.to_batches(ROWS_IN_A_MESSAGE):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, bars.schema) as writer:
            writer.write_batch(batch)
        request(f"barcast-bars.{series_key(symbol, timeframe)}", sink.getvalue().to_pybytes())


def read_csv(path: str) -> pa.Table:
    table = pyarrow.csv.read_csv(path).select(["time", "open", "high", "low", "close", "tick_volume", "spread"])
    return table.rename_columns({"tick_volume": "volume"})


def latest(run: str, kind: str, *series: str) -> pa.Table:
    """A message with no rows gives an empty table."""
    subject = f"barcast.{run}.{kind}"
    if series:
        subject += "." + series_key(*series)
    query = json.dumps({"last_by_subj": subject}).encode()
    message = request(f"$JS.API.STREAM.MSG.GET.barcast_{run}_{kind}", query)["message"]
    if "data" not in message:
        return pa.table({})
    return pa.ipc.open_stream(base64.b64decode(message["data"])).read_all()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["publish", symbol, timeframe, path]:
            publish(symbol, timeframe, read_csv(path))
        case ["read", run, kind, *series]:
            table = latest(run, kind, *series)
            print(table.num_rows, "rows; the last:", table.to_pylist()[-1:])
        case _:
            sys.exit(__doc__)
