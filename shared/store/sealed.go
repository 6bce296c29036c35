package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"hash/crc32"

	"github.com/barcast/barcast/shared/fault"
)

// A sealed object is a format version and a CRC-32, four little-endian bytes each, then a value in gob.
const sealSize = 8

// Seal encodes a service's own state.
func Seal[T any](value *T) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, sealSize))
	if err := gob.NewEncoder(buffer).Encode(value); err != nil {
		return nil, fault.Permanent(err)
	}
	data := buffer.Bytes()
	binary.LittleEndian.PutUint32(data, Format)
	binary.LittleEndian.PutUint32(data[4:], crc32.ChecksumIEEE(data[sealSize:]))
	return data, nil
}

// PutSealed stores a service's own state.
func PutSealed[T any](ctx context.Context, s Store, key string, value *T) error {
	data, err := Seal(value)
	if err != nil {
		return err
	}
	return s.Put(ctx, key, data)
}

// GetSealed reads what PutSealed stored.
func GetSealed[T any](ctx context.Context, s Store, key string) (value T, err error) {
	data, err := s.Get(ctx, key)
	if err != nil {
		return value, err
	}
	return Unseal[T](key, data)
}

// Unseal decodes what Seal encoded. Its errors are permanent.
func Unseal[T any](key string, data []byte) (value T, err error) {
	if len(data) < sealSize || binary.LittleEndian.Uint32(data[4:]) != crc32.ChecksumIEEE(data[sealSize:]) {
		return value, fault.Permanent(fmt.Errorf("%s is corrupt", key))
	}
	if err := CheckFormat(key, int(binary.LittleEndian.Uint32(data))); err != nil {
		return value, err
	}
	if err := gob.NewDecoder(bytes.NewReader(data[sealSize:])).Decode(&value); err != nil {
		return value, fault.Permanent(fmt.Errorf("%s: %w", key, err))
	}
	return value, nil
}
