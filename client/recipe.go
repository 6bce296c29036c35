package client

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/store"
)

// resolveForFolder is resolveSpec for a run in this process. One whose --out holds a run of format 1 goes on under the
// published recipe, which was then the only one and had no name.
func resolveForFolder(ctx context.Context, from store.Store, s RunOptions) (spec, error) {
	reading := barfile.Options{Reading: s.Reading, S3: s.S3Settings}
	if s.Force || s.Recipe == network.Quantiles || !holdsFormat1(ctx, s) {
		return resolveSpec(ctx, from, s.Run, reading)
	}
	s.Recipe = network.Published
	r, err := resolveSpec(ctx, from, s.Run, reading)
	r.Recipe = ""
	return r, err
}

// holdsFormat1 is false for a folder whose identity cannot be read. Whoever claims it reports that.
func holdsFormat1(ctx context.Context, s RunOptions) bool {
	out := s.Out
	if s.Seeds > 1 {
		out = filepath.Join(out, fmt.Sprint("seed-", s.Seed))
	}
	earlier, err := store.GetJSON[storedIdentity](ctx, store.Directory(filepath.Join(out, StateFolder)), identityName)
	if err != nil {
		return false
	}
	return earlier.Format == 1
}

// adoptRecipe takes the given checkpoint's recipe, its ensemble and whether it is joint. A preset gives way to those.
func (r *spec) adoptRecipe() error {
	if r.Recipe == "" || r.Preset == "published" {
		r.Recipe = r.network.Recipe
	}
	if r.Ensemble > 0 && r.Ensemble != r.network.MemberCount() {
		return fmt.Errorf("checkpoint refused: %s is an ensemble of %d", r.given.ID, r.network.MemberCount())
	}
	r.Ensemble = r.network.Members
	r.Joint = r.Joint || r.network.Joint()
	return nil
}
