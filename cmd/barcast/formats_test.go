package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// The samples are of format 1, and never change. Each service's package has those of its snapshots.
const samples = "testdata/format1"

// decodeWhole fails where the type has no place for a field.
func decodeWhole[T any](t *testing.T, name string) (value T) {
	decoder := json.NewDecoder(bytes.NewReader(Must(os.ReadFile(filepath.Join(samples, name)))(t)))
	decoder.DisallowUnknownFields()
	Check(t, decoder.Decode(&value))
	return value
}

// opens puts a stored message on its subject, and wants it read whole. One of a later format must be refused, and kept.
func opens[T any](t *testing.T, b *bus.Bus, topic bus.Topic, schema wire.Schema[T], message nats.Msg) {
	js := jetStream(t)
	message.Header.Del(jetstream.ExpectedLastSubjSeqHeader)
	Must(js.PublishMsg(t.Context(), &message))(t)
	mark, last, err := bus.Tail(t.Context(), b, topic, schema)
	Check(t, err)
	for rows, err := range bus.Read(t.Context(), b, topic, schema, bus.Cursor{Row: mark.Row}, last) {
		Equal(t, int64(len(Must(rows, err)(t))), mark.Rows)
	}
	columns := Must(ipc.NewReader(bytes.NewReader(message.Data)))(t).Schema().NumFields()
	AtLeast(t, "the number of rows", mark.Rows, 1)
	AtMost(t, "the number of columns", columns, len(schema))

	message.Header.Set("Barcast-Format", "3")
	Must(js.PublishMsg(t.Context(), &message))(t)
	_, _, err = bus.Tail(t.Context(), b, topic, schema)
	Fails(t, err, "has format 3, and this barcast reads formats 1 to 2")
	Equal(t, Must(b.DeadLetters(t.Context()))(t), 0)
}

func TestMessagesOfFormat1Open(t *testing.T) {
	urls := servers.StartNATS(t, 1).URLs
	t.Setenv("BARCAST_NATS", urls)
	b := Must(bus.Connect(t.Context(), settings.Bus{NATS: urls}))(t)
	defer b.Close()
	type tableEntry struct {
		Format int
		Value  bus.Run
	}
	run := decodeWhole[tableEntry](t, "run.json").Value
	messages := decodeWhole[[]nats.Msg](t, "messages.json")
	Check(t, b.Start(t.Context(), run))
	topics := run.Topics()
	model := forecast.Describe(run.Settings.Model, run.Latent)
	opens(t, b, topics[0], wire.Bars, messages[0])
	opens(t, b, topics[1], wire.Features(model), messages[1])
	opens(t, b, topics[2], wire.Forecasts(model), messages[2])
	opens(t, b, topics[3], wire.Calibrated(model), messages[3])
	opens(t, b, topics[4], trading.LedgerSchema, messages[4])
}

func TestACheckpointOfFormat1Opens(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	file := save(t, "SIMULATED", edgeBars(600, 1))
	Check(t, os.CopyFS(folder, os.DirFS(filepath.Join(samples, client.CheckpointFolder))))
	s := run(t, file, "--checkpoint", folder, "--policy", "agent", "--calibrate=false", "--device", "cpu").summary(t)
	Equal(t, *s.Checkpoint, decodeWhole[checkpoint.Manifest](t, manifestPath))
	Near(t, "the CRPS", s.Calibration[0].Raw.CRPS, 13.7518, 1e-3)
	AtLeast(t, "the number of trades", s.Trading.Trades, 21)

	manifest := filepath.Join(folder, checkpoint.ManifestName)
	later := bytes.Replace(Must(os.ReadFile(manifest))(t), []byte(`"format": 1`), []byte(`"format": 3`), 1)
	Check(t, os.WriteFile(manifest, later, 0o600))
	refused(t, "has format 3, and this barcast reads formats 1 to 2: a later barcast wrote it",
		"run", file, "--checkpoint", folder, "--out", t.TempDir())
}
