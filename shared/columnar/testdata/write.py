"""Write one table in many valid ways, or say which files pyarrow refuses.

python write.py samples FOLDER    the samples of this package's tests
python write.py judge             for each path on standard input, print "taken" or "refused"
"""

import datetime
import decimal
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet

ROWS = 300


def table() -> pa.Table:
    """The tests' function `row` gives the same cells."""
    start = datetime.datetime(2024, 3, 10, tzinfo=datetime.UTC)
    times = [start + datetime.timedelta(hours=i) for i in range(ROWS)]
    cents = [100_00 + i * 37 % 101 for i in range(ROWS)]
    return pa.table(
        {
            "time": pa.array(times, pa.timestamp("us", "America/New_York")),
            "date": pa.array([time.date() for time in times]),
            "open": pa.array([cent / 100 for cent in cents]),
            "high": pa.array([cent / 100 for cent in cents], pa.float32()),
            "low": pa.array([decimal.Decimal(-cent).scaleb(-6) for cent in cents], pa.decimal64(12, 6)),
            "close": pa.array([decimal.Decimal(cent).scaleb(-2) for cent in cents], pa.decimal128(20, 2)),
            "volume": pa.array([None if i % 7 == 0 else 4_000_000_000 + i for i in range(ROWS)], pa.uint32()),
            "symbol": pa.array(["AAA", "BBB"] * (ROWS // 2)).dictionary_encode(),
            "note": pa.array([f"note {i % 11}" for i in range(ROWS)]),
            "levels": pa.array([[i] * (i % 3) for i in range(ROWS)]),
            "nothing": pa.nulls(ROWS),
        }
    )


def samples(folder: Path) -> None:
    data = table()
    small = {"row_group_size": 200, "data_page_size": 512, "write_batch_size": 64}
    delta = {"time": "DELTA_BINARY_PACKED", "volume": "DELTA_BINARY_PACKED", "note": "DELTA_BYTE_ARRAY"}
    split = {name: "BYTE_STREAM_SPLIT" for name in ("time", "open", "high", "close")}
    for codec in ("none", "snappy", "gzip", "brotli", "zstd", "lz4"):
        pyarrow.parquet.write_table(data, folder / f"{codec}.parquet", compression=codec, **small)
    for name, options in {
        "checksums": {"write_page_checksum": True, "write_page_index": True},
        "plain": {"use_dictionary": False, "compression": "none", "store_decimal_as_integer": True},
        "version2": {"data_page_version": "2.0", "compression": "zstd"},
        "delta": {"use_dictionary": False, "compression": "none", "column_encoding": delta},
        "split": {"use_dictionary": False, "data_page_version": "2.0", "column_encoding": split},
    }.items():
        pyarrow.parquet.write_table(data, folder / f"{name}.parquet", **small, **options)
    for codec in ("uncompressed", "lz4", "zstd"):
        pyarrow.feather.write_feather(data, folder / f"{codec}.feather", compression=codec, chunksize=200)
    with pa.ipc.new_stream(folder / "stream.arrows", data.schema) as writer:
        writer.write_table(data, 200)


def verdict(path: str) -> str:
    try:
        if path.endswith(".parquet"):
            pyarrow.parquet.read_table(path, page_checksum_verification=True, use_threads=False)
        elif path.endswith(".feather"):
            pyarrow.feather.read_table(path, use_threads=False)
        else:
            pa.ipc.open_stream(path).read_all()
    except (pa.ArrowException, OSError, ValueError, MemoryError) as error:
        return f"refused {str(error)[-150:]!r}"
    return "taken"


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["samples", folder]:
            samples(Path(folder))
        case ["judge"]:
            for line in sys.stdin:
                print(verdict(line.strip()), flush=True)
        case _:
            sys.exit(__doc__)
