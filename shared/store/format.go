package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/barcast/barcast/shared/fault"
)

// Format is the version of everything that this build stores or sends.
const Format = 2

// oldestFormat is that of the first release. Every format from it on opens.
const oldestFormat = 1

// ErrNewer marks data from a later release.
var ErrNewer = errors.New("a later barcast wrote it")

// CheckFormat refuses data of a format that this build cannot read.
func CheckFormat(what string, format int) error {
	if format >= oldestFormat && format <= Format {
		return nil
	}
	err := fmt.Errorf("%s has format %d, and this barcast reads formats %d to %d", what, format, oldestFormat, Format)
	if format > Format {
		err = fmt.Errorf("%w: %w", err, ErrNewer)
	}
	return fault.Permanent(err)
}

// ToJSON encodes a value as indented JSON.
func ToJSON[T any](value T) ([]byte, error) {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return nil, err
	}
	return append(data, '\n'), nil
}

// FromJSON decodes an object whose "format" this build can read.
func FromJSON[T any](what string, data []byte) (value T, err error) {
	var version struct{ Format int }
	if err := json.Unmarshal(data, &version); err != nil {
		return value, fault.Permanent(fmt.Errorf("%s: %w", what, err))
	}
	if err := CheckFormat(what, version.Format); err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fault.Permanent(fmt.Errorf("%s: %w", what, err))
	}
	return value, nil
}

// PutJSON stores a value as indented JSON.
func PutJSON[T any](ctx context.Context, s Store, key string, value T) error {
	data, err := ToJSON(value)
	if err != nil {
		return err
	}
	return s.Put(ctx, key, data)
}

// GetJSON reads a JSON object whose "format" this build can read.
func GetJSON[T any](ctx context.Context, s Store, key string) (value T, err error) {
	data, err := s.Get(ctx, key)
	if err != nil {
		return value, err
	}
	return FromJSON[T](key, data)
}
