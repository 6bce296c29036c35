package bus

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/store"
)

// A Backup is the store's copy of what the bus's tables say of a run. With it, the run can be restored.
type Backup struct {
	Format int `json:"format"`
	Run    Run `json:"run"`
	// Promotions are by the key of a series' Forecasts topic.
	Promotions map[string]Promotions `json:"promotions,omitempty"`
	// Statuses are kept only for a run that has finished or was cancelled. They hold its scores.
	Statuses map[string]Status `json:"statuses,omitempty"`
}

const backupName = "run.json"

// BackupKey is where the store has the run's Backup.
func (r Run) BackupKey() string { return path.Join(r.Folder(), backupName) }

// IsFinished reports whether every stage of the run is done.
func (r Run) IsFinished(statuses map[string]Status) bool {
	return !slices.ContainsFunc(r.Keys(), func(key string) bool { return !statuses[key].Done })
}

// backsUp reports whether a run gets a Backup. A training does not, since its result is its checkpoint. Nor does a run
// on a bus that only this process can reach, which lives and dies with its store, or one that its sweep starts again.
func (b *Bus) backsUp(run Run) bool {
	return b.Store != nil && !b.isPrivate() && !run.Trains && run.PartOf == ""
}

// SaveBackup brings a run's Backup up to date. It leaves alone that of a run which the bus has lost.
func (b *Bus) SaveBackup(ctx context.Context, run Run) error {
	if !b.backsUp(run) {
		return nil
	}
	run, revision, err := b.Runs.Get(ctx, run.Name)
	if err != nil || revision == 0 {
		return err
	}
	backup := Backup{Format: store.Format, Run: run, Promotions: map[string]Promotions{}}
	for change, err := range b.Promotions.Changes(ctx, run.Name+".>", false) {
		if err != nil {
			return err
		}
		if !change.Deleted && change.Err == nil {
			backup.Promotions[change.Key] = change.Value
		}
	}
	statuses, err := b.Latest(ctx, run.Name+".>")
	if err != nil {
		return err
	}
	if run.Cancelled || run.IsFinished(statuses) {
		backup.Statuses = statuses
	}
	return store.PutJSON(ctx, b.Store, run.BackupKey(), backup)
}

// ReadBackup returns an error that matches fs.ErrNotExist if the store has no Backup of that name.
func ReadBackup(ctx context.Context, s store.Store, name string) (Backup, error) {
	if err := CheckName(name); err != nil {
		return Backup{}, err
	}
	backup, err := store.GetJSON[Backup](ctx, s, Run{Name: name}.BackupKey())
	if err != nil {
		return backup, err
	}
	if backup.Run.Name != name {
		return backup, fmt.Errorf("the store's folder %s holds the backup of run %q", name, backup.Run.Name)
	}
	return backup, backup.Run.Check()
}

// BackedUpRuns names the runs of which the store has a Backup.
func BackedUpRuns(ctx context.Context, s store.Store) ([]string, error) {
	keys, err := s.List(ctx, runsFolder)
	var names []string
	for _, key := range keys {
		name := path.Base(path.Dir(key))
		if key == (Run{Name: name}).BackupKey() {
			names = append(names, name)
		}
	}
	return names, err
}

// IsStored reports whether the store has a Backup, an archive or a snapshot of a run with some name.
func IsStored(ctx context.Context, s store.Store, name string) (bool, error) {
	run := Run{Name: name}
	keys, err := s.List(ctx, run.Folder())
	return slices.ContainsFunc(keys, func(key string) bool {
		below := strings.TrimPrefix(key, run.Folder())
		return key == run.BackupKey() || strings.Contains(below, "/rows/") || strings.Contains(below, "/snapshots/")
	}), err
}
