package barfile

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"math"

	"github.com/barcast/barcast/shared/market"
)

// A digest is the SHA-256 of some bars.
type digest struct {
	hash    hash.Hash
	encoded []byte
}

func newDigest() *digest { return &digest{hash: sha256.New()} }

func (d *digest) add(bar market.Bar) {
	values := [...]float64{float64(bar.Time), bar.Open, bar.High, bar.Low, bar.Close, bar.Volume, bar.Spread}
	for _, value := range &values {
		d.encoded = binary.LittleEndian.AppendUint64(d.encoded, math.Float64bits(value))
	}
	if len(d.encoded) > 1<<14 {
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
	return d.String(), nil
}
