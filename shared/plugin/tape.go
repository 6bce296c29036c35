package plugin

import (
	"encoding/binary"
	"errors"
)

// Tape is what a session remembers.
type Tape struct {
	// Rows are the series' latest, and First is the number of the first of them.
	Rows  []Row
	First int
}

// GobEncode gives First, and then the rows as an Arrow stream. An account's snapshot holds thousands of rows for each
// series, which gob itself would take many times as long over.
func (t Tape) GobEncode() ([]byte, error) {
	return policyColumns.Encode(binary.LittleEndian.AppendUint64(nil, uint64(t.First)), t.Rows)
}

// GobDecode reads what GobEncode gave.
func (t *Tape) GobDecode(data []byte) (err error) {
	const firstBytes = 8
	if len(data) < firstBytes {
		return errors.New("a plug-in's stored window is cut off")
	}
	t.First = int(binary.LittleEndian.Uint64(data))
	t.Rows, err = policyColumns.Decode(data[firstBytes:], nil)
	return err
}
