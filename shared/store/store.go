// Package store keeps checkpoints, snapshots and archives as named objects, in a directory or in S3.
package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/barcast/barcast/shared/fault"
)

// Store holds objects under slash-separated keys. It is safe for concurrent use.
type Store interface {
	// Put replaces an object. Readers see all of the old one or all of the new, and it is durable on return.
	Put(ctx context.Context, key string, data []byte) error
	// Get returns an error that matches fs.ErrNotExist if there is no such object.
	Get(ctx context.Context, key string) ([]byte, error)
	// List gives the keys anywhere below a folder, sorted. A missing folder is empty.
	List(ctx context.Context, folder string) ([]string, error)
	// Delete succeeds if the object is already gone.
	Delete(ctx context.Context, key string) error
}

// Open takes s3://BUCKET/PREFIX, or a directory.
func Open(ctx context.Context, location string, s3 S3Settings) (Store, error) {
	if path, ok := strings.CutPrefix(location, "s3://"); ok {
		if strings.Contains(path, "@") {
			return nil, fault.Permanent(errors.New("store must hold no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"))
		}
		return openS3(ctx, path, s3)
	}
	if strings.Contains(location, "://") {
		return nil, fault.Permanent(errors.New("store is neither a directory nor s3://BUCKET/PREFIX"))
	}
	return Directory(location), nil
}

// DeleteAll deletes the objects anywhere below a folder.
func DeleteAll(ctx context.Context, s Store, folder string) error {
	keys, err := s.List(ctx, folder)
	for i := 0; i < len(keys) && err == nil; i++ {
		err = s.Delete(ctx, keys[i])
	}
	return err
}

// Format is the version of everything that this build stores or sends.
const Format = 2

// oldestFormat is that of the first release. Every format from it on opens.
const oldestFormat = 1

// ErrNewer marks data from a later release.
var ErrNewer = errors.New("a later barcast wrote it")

// CheckFormat refuses data of a format that this build cannot read.
func CheckFormat(what string, format int) (err error) {
	if format < oldestFormat || format > Format {
		err = fmt.Errorf("%s has format %d, and this barcast reads formats %d to %d", what, format, oldestFormat, Format)
	}
	if format > Format {
		err = fmt.Errorf("%w: %w", err, ErrNewer)
	}
	return fault.Permanent(err)
}

// PutJSON stores a value as indented JSON.
func PutJSON[T any](ctx context.Context, s Store, key string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return s.Put(ctx, key, append(data, '\n'))
}

// GetJSON reads a JSON object whose "format" this build can read.
func GetJSON[T any](ctx context.Context, s Store, key string) (value T, err error) {
	data, err := s.Get(ctx, key)
	if err != nil {
		return value, err
	}
	return FromJSON[T](key, data)
}

// FromJSON decodes an object whose "format" this build can read.
func FromJSON[T any](what string, data []byte) (value T, err error) {
	var version struct{ Format int }
	if err = json.Unmarshal(data, &version); err == nil {
		if err := CheckFormat(what, version.Format); err != nil {
			return value, err
		}
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		return value, fault.Permanent(fmt.Errorf("%s: %w", what, err))
	}
	return value, nil
}
