package store

import (
	"context"
	"crypto/rand"
	"errors"
)

// identityKey holds the random name by which an installation knows its store, wherever that is mounted or copied to.
const identityKey = "identity.json"

type identity struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
}

// Identity gives a store's id, which is empty if it has none yet.
func Identity(ctx context.Context, s Store) (string, error) {
	stored, err := GetJSON[identity](ctx, s, identityKey)
	return stored.ID, UnlessMissing(err)
}

// EnsureIdentity gives a store's id, and first makes one if it has none. Those who race all get the same.
func EnsureIdentity(ctx context.Context, s Store) (string, error) {
	id, err := Identity(ctx, s)
	if err != nil || id != "" {
		return id, err
	}
	data, err := ToJSON(identity{Format: Format, ID: rand.Text()})
	if err != nil {
		return "", err
	}
	if _, err := s.PutIf(ctx, identityKey, data, Absent); err != nil && !errors.Is(err, ErrChanged) {
		return "", err
	}
	return Identity(ctx, s)
}
