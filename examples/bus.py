"""Publish bars to barcast, and read its messages, with pyarrow and a plain socket.

    python bus.py publish SYMBOL TIMEFRAME BARS.csv    columns: time (UTC), open, high, low, close, tick_volume, spread
    python bus.py read RUN KIND [SYMBOL TIMEFRAME]     the latest message of bars, features, forecasts, calibrated or ledger

It speaks to a server with no TLS and no users, at $BARCAST_NATS. For any other, send the same requests with nats-py.
"""

import base64
import json
import os
import socket
import sys
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.csv

BARS = pa.schema([("time", pa.timestamp("ms", "UTC"))] + [(name, pa.float64()) for name in ("open", "high", "low", "close", "volume", "spread")])
ROWS_IN_A_MESSAGE = 10_000  # a NATS server takes 1 MB by default


def request(subject: str, payload: bytes) -> dict:
    server = urlsplit(os.environ.get("BARCAST_NATS") or "nats://127.0.0.1:4222")
    inbox = f"_INBOX.{os.urandom(8).hex()}"
    with socket.create_connection((server.hostname, server.port), timeout=10) as connection, connection.makefile("rb") as lines:
        connection.sendall(f'CONNECT {{"verbose":false}}\r\nSUB {inbox} 1\r\nPUB {subject} {inbox} {len(payload)}\r\n'.encode() + payload + b"\r\n")
        header = next(line for line in lines if line.startswith(b"MSG"))
        reply: dict = json.loads(lines.read(int(header.split()[-1])))
    if "error" in reply:
        raise RuntimeError(reply["error"]["description"])
    return reply


def publish(symbol: str, timeframe: str, bars: pa.Table) -> None:
    for batch in bars.to_batches(ROWS_IN_A_MESSAGE):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, BARS) as writer:
            writer.write_batch(batch)
        request(f"barcast-bars.{symbol}.{timeframe}", sink.getvalue().to_pybytes())


def read_csv(path: str) -> pa.Table:
    table = pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(column_types={"time": pa.timestamp("ms")}))
    return table.select(["time", "open", "high", "low", "close", "tick_volume", "spread"]).rename_columns(BARS.names).cast(BARS)


def latest(run: str, kind: str, *series: str) -> pa.Table:
    """A message with no rows gives an empty table."""
    subject = ".".join(["barcast", run, kind, *series])
    message = request(f"$JS.API.STREAM.MSG.GET.barcast_{run}_{kind}", json.dumps({"last_by_subj": subject}).encode())["message"]
    return pa.ipc.open_stream(base64.b64decode(message["data"])).read_all() if "data" in message else pa.table({})


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["publish", symbol, timeframe, path]:
            publish(symbol, timeframe, read_csv(path))
        case ["read", run, kind, *series]:
            table = latest(run, kind, *series)
            print(table.num_rows, "rows; the last:", table.to_pylist()[-1:])
        case _:
            sys.exit(__doc__)
