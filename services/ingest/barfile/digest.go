package barfile

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"math"

	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/market"
)

// A digest is the SHA-256 of some bars.
type digest struct {
	hash    hash.Hash
	encoded []byte
	// last is when the last bar opened.
	last int64
}

func newDigest() *digest { return &digest{hash: sha256.New()} }

func (d *digest) add(bar market.Bar) {
	d.last = bar.Time
	values := [...]float64{float64(bar.Time), bar.Open, bar.High, bar.Low, bar.Close, bar.Volume, bar.Spread}
	for _, value := range &values {
		d.encoded = binary.LittleEndian.AppendUint64(d.encoded, math.Float64bits(value))
	}
	if len(d.encoded) > 1<<10 {
		d.flush()
	}
}

func (d *digest) flush() {
	d.hash.Write(d.encoded)
	d.encoded = d.encoded[:0]
}

func (d *digest) String() string {
	d.flush()
	return fmt.Sprintf("%x", d.hash.Sum(nil))
}

// SHA256OfFirst is what the series' SHA256 would be if it had only its first bars.
func (s *Series) SHA256OfFirst(count int) (string, error) {
	d := newDigest()
	for bars, err := range s.Batches() {
		if err != nil {
			return "", err
		}
		for _, bar := range bars[:min(count, len(bars))] {
			d.add(bar)
			count--
		}
	}
	return s.withValues(d), nil
}

// Sees makes the series' SHA256 cover some outside values too, as far as its bars can know them.
func (s *Series) Sees(outside []market.Values) {
	s.outside = outside
	s.SHA256 = s.withValues(s.digest)
}

// withValues adds to the digest of some bars that of the values which were known when the last one closed.
func (s *Series) withValues(bars *digest) string {
	sum := bars.String()
	for _, values := range append([]market.Values{s.Values}, s.outside...) {
		if len(values) > 0 {
			sum = extra.Digest(sum, values.Within(math.MinInt64, s.Closes(bars.last)))
		}
	}
	return sum
}
