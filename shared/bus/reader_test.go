package bus

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"pgregory.net/rapid"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/settings"
)

// A pull consumer fails this. Its heartbeats fill the client's buffer while the reader is busy, so the client drops the
// last message, and no later one shows the gap.
func TestABusyReaderStillGetsTheLastMessage(t *testing.T) {
	t.Parallel()
	b := stockBus(t)
	topic, w := newLog(t, b)
	r := Must(Follow(t.Context(), b, topic, numbers, Cursor{}, Ahead))(t)
	time.Sleep(200 * time.Millisecond)
	Check(t, w.Append(t.Context(), []int64{1}, Header{}))
	time.Sleep(7 * time.Second)
	Check(t, w.Append(t.Context(), nil, Header{End: true}))
	time.Sleep(200 * time.Millisecond)
	Equal(t, readToEnd(t, r), []int64{1})
}

// publishSilently stores a message as a writer does that dies before its notice.
func publishSilently(t *testing.T, b *Bus, topic Topic, header Header, rows ...int64) {
	t.Helper()
	header.Rows = int64(len(rows))
	data := Must(numbers.Encode(nil, rows))(t)
	Must(b.js.PublishMsg(t.Context(), &nats.Msg{Subject: topic.Subject, Header: header.encode(), Data: data}))(t)
}

func TestAReaderFindsWhatNoNoticeAnnounced(t *testing.T) {
	t.Parallel()
	b := stockBus(t)
	topic, _ := newLog(t, b)
	r := Must(Follow(t.Context(), b, topic, numbers, Cursor{}, Ahead))(t)
	Check(t, r.Next(t.Context()).Err)
	time.Sleep(100 * time.Millisecond)

	// The notice of the second message must not make the reader pass over the first.
	publishSilently(t, b, topic, Header{Epoch: 1}, 1)
	w := Must(Claim(t.Context(), b, topic, numbers))(t)
	Check(t, w.Append(t.Context(), []int64{2}, Header{}))
	var rows []int64
	for len(rows) < 2 {
		batch := r.Next(patient(t))
		Check(t, batch.Err)
		rows = append(rows, batch.Rows...)
	}
	Equal(t, rows, []int64{1, 2})

	time.Sleep(100 * time.Millisecond)
	publishSilently(t, b, topic, Header{Epoch: 2, Row: 2, End: true}, 3)
	Equal(t, readToEnd(t, r), []int64{3})
}

func TestAWriterFindsRoomThatNoNoticeAnnounced(t *testing.T) {
	t.Parallel()
	b := stockBus(t)
	run := runOf("test", 1)
	Check(t, b.Start(t.Context(), run))
	topic := run.Topic(Bars, run.Series[0].Series)
	w := Must(Claim(t.Context(), b, topic, numbers))(t)
	for n := range int64(run.Settings.Backlog) {
		Check(t, w.Start(patient(t), []int64{n}, Header{}))
	}
	time.Sleep(100 * time.Millisecond)
	stream := Must(b.stream(t.Context(), topic))(t)
	Equal(t, stream.CachedInfo().State.LastSeq, 4)
	Check(t, stream.Purge(t.Context(), jetstream.WithPurgeKeep(1)))
	Check(t, w.Flush())
	Equal(t, w.Sequence, 5)
}

func TestAClaimOfAFullSubjectSaysThatItWaits(t *testing.T) {
	t.Parallel()
	b := stockBus(t)
	run := runOf("test", 1)
	Check(t, b.Start(t.Context(), run))
	topic := run.Topic(Bars, run.Series[0].Series)
	w := Must(Claim(t.Context(), b, topic, numbers))(t)
	for n := range int64(run.Settings.Backlog - 1) {
		Check(t, w.Append(patient(t), []int64{n}, Header{}))
	}
	told, tell := context.WithCancel(patient(t))
	defer tell()
	_, err := ClaimTelling(told, b, topic, numbers, tell)
	Fails(t, err, context.Canceled.Error())
}

func TestMoreReadersThanAStreamAllowsConsumers(t *testing.T) {
	t.Parallel()
	b := stockBus(t)
	run := runOf("wide", 1200)
	Check(t, b.Start(t.Context(), run))
	var readers []*Reader[int64]
	var writers fault.Group
	for i, history := range run.Series {
		topic := run.Topic(Bars, history.Series)
		readers = append(readers, Must(Follow(t.Context(), b, topic, numbers, Cursor{}, Ahead))(t))
		writers.Go(func() error {
			w, err := Claim(t.Context(), b, topic, numbers)
			if err != nil {
				return err
			}
			return w.Append(t.Context(), []int64{int64(i)}, Header{End: true})
		})
	}
	Check(t, writers.Wait())
	Equal(t, consumerCount(t, b), 0)
	for i, r := range readers {
		Equal(t, readToEnd(t, r), []int64{int64(i)})
	}
	servers.Eventually(t, "the readers to unsubscribe", func() bool { return b.reading.NumSubscriptions() <= 1 })
}

func TestAStreamThatAllowsNoDirectGetsIsRead(t *testing.T) {
	t.Parallel()
	b := stockBus(t)
	topic := Topic{Stream: "released", Subject: "released"}
	Must(b.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: topic.Stream}))(t)
	w := Must(Claim(t.Context(), b, topic, numbers))(t)
	Check(t, w.Append(t.Context(), []int64{1, 2}, Header{}))
	Check(t, w.Append(t.Context(), []int64{3}, Header{End: true}))
	r := Must(Follow(t.Context(), b, topic, numbers, Cursor{Row: 1}, Ahead))(t)
	Equal(t, readToEnd(t, r), []int64{2, 3})
}

func TestAReaderSaysHowFarBehindItIs(t *testing.T) {
	t.Parallel()
	b := stockBus(t)
	topic, w := newLog(t, b)
	for n := range int64(4) {
		Check(t, w.Append(t.Context(), []int64{n, n}, Header{End: n == 3}))
	}
	var behind []uint64
	for batch := range Batches(t.Context(), b, topic, numbers, Cursor{Sequence: 2}) {
		Check(t, batch.Err)
		behind = append(behind, batch.Behind)
	}
	Equal(t, behind, []uint64{3, 2, 1, 0})
}

func TestAReaderOfADeletedStreamEnds(t *testing.T) {
	t.Parallel()
	b := stockBus(t)
	topic, _ := newLog(t, b)
	r := Must(Follow(t.Context(), b, topic, numbers, Cursor{}, Ahead))(t)
	Check(t, r.Next(t.Context()).Err)
	Check(t, b.js.DeleteStream(t.Context(), topic.Stream))
	if err := r.Next(patient(t)).Err; !IsGone(err) {
		t.Errorf("got %v, want that the stream is gone", err)
	}
}

func TestAMalformedMessageBecomesADeadLetter(t *testing.T) {
	t.Parallel()
	b := stockBus(t)
	topic, w := newLog(t, b)
	Must(b.js.Publish(t.Context(), topic.Subject, []byte("not Arrow")))(t)
	r := Must(Follow(t.Context(), b, topic, numbers, Cursor{}, Ahead))(t)
	Check(t, w.Append(t.Context(), []int64{1}, Header{End: true}))
	Equal(t, readToEnd(t, r), []int64{1})
	servers.Eventually(t, "the dead letter", func() bool { return Must(b.DeadLetters(t.Context()))(t) == 1 })
}

func TestTailsAndKeysAreReadFromTheLeader(t *testing.T) {
	t.Parallel()
	urls := servers.StartNATS(t, 3).URLs
	b := connectTo(t, settings.Bus{NATS: urls})
	topic, w := newLog(t, b)
	directGets := Must(b.conn.SubscribeSync("$JS.API.DIRECT.GET.>"))(t)
	for n := range int64(50) {
		Check(t, w.Append(t.Context(), []int64{n}, Header{}))
		tail, _, err := Tail(t.Context(), b, topic, numbers)
		Equal(t, Must(tail, err)(t).Next(), n+1)

		Check(t, b.Statuses.Put(t.Context(), "key", Status{Count: n}))
		status, _, err := b.Statuses.Get(t.Context(), "key")
		Equal(t, Must(status, err)(t).Count, n)
	}
	Check(t, b.conn.Flush())
	count, _, err := directGets.Pending()
	Equal(t, Must(count, err)(t), 0)
}

func TestAMarkSurvivesItsHeaders(t *testing.T) {
	Property(t, func(t2 *rapid.T) {
		count := rapid.SampledFrom([]int{1, 3, mostPlainInputs, mostPlainInputs + 1}).Draw(t2, "count")
		inputs := rapid.SliceOfN(rapid.Int64Range(math.MinInt64, math.MaxInt64), count, count).Draw(t2, "inputs")
		header := Header{Epoch: 2, Row: 5, Rows: 1, Inputs: inputs, Notes: "a b", End: true}
		Equal(t, Must(readHeader("subject", header.encode()))(t), header)
	})
}

func TestThePositionInTheMostSeriesFitsInAMessage(t *testing.T) {
	t.Parallel()
	b := stockBus(t)
	topic, w := newLog(t, b)
	inputs := make([]int64, MostSeries)
	for i := 0; i < len(inputs); i += 2 {
		inputs[i] = 100_000_000
	}
	Check(t, w.Append(t.Context(), nil, Header{Inputs: inputs}))
	tail, _, err := Tail(t.Context(), b, topic, numbers)
	Equal(t, Must(tail, err)(t).Inputs, inputs)
	Fails(t, runOf("wider", MostSeries+1).Check(), "at most 10000 series")
}
