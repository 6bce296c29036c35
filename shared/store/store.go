// Package store keeps checkpoints, snapshots and archives as named objects, in a directory or in S3.
package store

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/settings"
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
	// GetVersion is Get that also gives the object's version, which is Absent if there is no such object.
	GetVersion(ctx context.Context, key string) ([]byte, Version, error)
	// PutIf is Put for an object that is still at a version, and returns the new one. If the object has changed, it
	// writes nothing and returns an error that matches ErrChanged. Of several writers with one version, one succeeds.
	PutIf(ctx context.Context, key string, data []byte, was Version) (Version, error)
}

// Version stands for an object's content. It means something only to the store that gave it.
type Version string

// Absent is the version of an object that does not exist.
const Absent Version = ""

// ErrChanged means that someone else has written an object since it was read.
var ErrChanged = errors.New("it has changed since it was read")

// mostInFlight bounds a process's open files or connections, which thousands of series would otherwise use up.
const mostInFlight = 64

// Open takes s3://BUCKET/PREFIX, or a directory.
func Open(ctx context.Context, location string, s3 settings.S3Settings) (Store, error) {
	if path, ok := strings.CutPrefix(location, "s3://"); ok {
		if strings.Contains(path, "@") {
			const advice = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
			return nil, fault.Permanent(errors.New("store must hold no credentials: " + advice))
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
	if err != nil {
		return err
	}
	for _, key := range keys {
		if err := s.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// UnlessMissing drops an error that says only that an object is not there.
func UnlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
