#!/usr/bin/env bash
# Makes stored.tar.zst: what barcast 0.1.0 (commit c9e494b) leaves on disk, from simulated bars.
# Usage: make.sh PATH-TO-THAT-BINARY. The archive is a record of that release, so there is no reason to make it again.
set -euo pipefail
barcast=$(command -v "$1")
archive=$(cd "$(dirname "$0")" && pwd)/stored.tar.zst
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; rm -rf "$work"' EXIT
cd "$work"
export BARCAST_DEVICE=cpu

# bars SEED COUNT START SECONDS prints a market in which each return leans on the one before.
bars() {
  python3 - "$@" <<'PYTHON'
import math, random, sys, time
seed, count, start, seconds = map(int, sys.argv[1:])
random.seed(seed)
price, move = 1.1, 0
print("time,open,high,low,close,tick_volume,spread")
while count:
    at = time.gmtime(start)
    start += seconds
    if seconds == 3600 and at.tm_wday > 4:
        continue
    move = 0.5 * move + random.gauss(0, 0.001)
    close = price * math.exp(move)
    high = max(price, close) + random.random() * 0.0005
    low = min(price, close) - random.random() * 0.0005
    print(f"{time.strftime('%Y-%m-%d %H:%M:%S', at)},{price:.5f},{high:.5f},{low:.5f},{close:.5f},{random.randint(500, 900)},2")
    price, count = close, count - 1
PYTHON
}
await() { until "$@"; do sleep 0.05; done; }
archived() { [ "$(compgen -G 'interrupted/.barcast/store/runs/local/ledger/rows/*.parquet' | wc -l)" -ge "$1" ]; }
shows() { "$barcast" status "$1" | grep -Eq "$2"; }

bars 1 900 1609718400 3600 >EURUSD.csv
bars 2 900 1609718400 3600 >GBPUSD.csv
gp=(EURUSD.csv GBPUSD.csv --horizons 1 --min-z 0.1 --pace 400)
network=(--model ginar-tiny --batch 8 --train-until 2021-02-01 --calibrate=false --min-z 0.02)

# Three --out folders: one finished, one killed as it traded, and one stopped as it trained.
"$barcast" run "${gp[@]}" --out finished
"$barcast" run "${gp[@]}" --out interrupted &
await archived 3
sleep 0.15 # The bus now holds entries that no snapshot does.
kill -KILL $!
"$barcast" run EURUSD.csv "${network[@]}" --steps 1500 --out training 2>training.log &
await grep -q Training training.log
kill -INT $!
wait || true
rm training.log

# An installation with a finished replay, a network that follows its bars, and a paper account with a position.
export BARCAST_NATS=nats://127.0.0.1:24517
BARCAST_NATS= "$barcast" serve all --listen 127.0.0.1:24517 2>/dev/null &
await "$barcast" status
head -n 701 EURUSD.csv >first.csv
"$barcast" ingest first.csv --symbol EURUSD
"$barcast" replay EURUSD:H1 --horizons 1 --min-z 0.1 --name study --out study
holding=(--time-exit=false --stop-atr 25 --target-atr 25)
"$barcast" replay EURUSD:H1 "${network[@]}" --steps 100 "${holding[@]}" --name watch --follow --batch-rows 20
await shows watch 'ledger +running +700 .* 1 open'

now=$(date +%s)
bars 3 400 $((now - now % 2 - 600)) 2 >all.csv
closed() { head -n $((301 + ($(date +%s) - now + now % 2) / 2)) all.csv >closed.csv; }
feed() { closed && "$barcast" ingest closed.csv --symbol AUDUSD --timezone UTC >/dev/null; }
feed
"$barcast" trade AUDUSD:S2 --horizons 1 --calibrate=false --min-z 0 "${holding[@]}" --batch-rows 10
until shows paper ' 1 open'; do feed; sleep 0.3; done
sleep 2
"$barcast" status | tee status.txt
kill -TERM $!
wait

rm -r first.csv all.csv closed.csv study/report.html study/forecasts.csv
tar --sort=name --owner=0 --group=0 -cf - . | zstd -19 >"$archive"
