package barfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/barcast/barcast/shared/store"
)

// A source is a file, perhaps inside another.
type source struct {
	io.Reader
	// name is for messages. Hints are the names that may show its symbol, the nearest first.
	name  string
	hints []string
	// symbol is one that the source states outside its table, and key is the name of the part of it that has the table.
	symbol, key string
	// written is when it was last changed, or when it was read if that is not known.
	written time.Time
	// depth counts the archives around it.
	depth int
	// ragged says that a row leaves out the empty cells at its end.
	ragged bool
}

// part is a source within this one, whose name is a further hint.
func (s source) part(name, hint string) source {
	s.name += ": " + name
	s.hints = append([]string{hint}, s.hints...)
	return s
}

var (
	dataExtensions = []string{".csv", ".tsv", ".gz", ".zip", ".parquet", ".arrow", ".arrows", ".feather"}
	// Files with these extensions are often something else, and are passed over if they hold no table of bars.
	mixedExtensions = []string{".txt", ".json", ".jsonl", ".ndjson", ".xlsx", ".xlsm"}
)

func hasExtension(name string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(name)))
}

// readAmong reads the files of a folder or an archive that hold bars. Text files count only where there is no other
// data, since they are often notes.
func readAmong(names []string, read func(name string) error) error {
	names = slices.DeleteFunc(names, func(name string) bool {
		base := strings.ToLower(path.Base(filepath.ToSlash(name)))
		return slices.ContainsFunc([]string{".", "~$", "readme", "license"}, func(prefix string) bool {
			return strings.HasPrefix(base, prefix)
		})
	})
	hasData := slices.ContainsFunc(names, func(name string) bool { return hasExtension(name, dataExtensions) })
	fault := errNoFiles
	for _, name := range names {
		mixed := hasExtension(name, mixedExtensions)
		if !mixed && !hasExtension(name, dataExtensions) || hasData && hasExtension(name, []string{".txt"}) {
			continue
		}
		err := read(name)
		switch {
		case err == nil:
			fault = nil
		case !mixed || !holdsNoTable(err):
			return err
		case errors.Is(fault, errNoFiles):
			fault = err
		}
	}
	return fault
}

var errNoFiles = errors.New("it holds no CSV, JSON, Parquet, Arrow, xlsx, gzip or zip file")

func (r *reader) location(ctx context.Context, location string) error {
	if location == "-" {
		return r.unpack(ctx, source{Reader: os.Stdin, name: "standard input", written: time.Now()})
	}
	if strings.HasPrefix(location, "s3://") {
		return r.object(ctx, location)
	}
	info, err := os.Stat(location)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return r.glob(ctx, location)
	case err != nil:
		return err
	case info.IsDir():
		return r.folder(ctx, location)
	default:
		return r.file(ctx, location)
	}
}

func (r *reader) object(ctx context.Context, location string) error {
	object, err := store.OpenObject(ctx, location, r.S3)
	if err != nil {
		return err
	}
	defer object.Close()
	hints := []string{path.Base(location), path.Base(path.Dir(location))}
	return r.unpack(ctx, source{Reader: object, name: location, hints: hints, written: time.Now()})
}

func (r *reader) glob(ctx context.Context, pattern string) error {
	names, _ := filepath.Glob(pattern) // A malformed pattern matches nothing.
	if names == nil {
		return fmt.Errorf("%s: no such file", pattern)
	}
	for _, name := range names {
		if err := r.file(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) folder(ctx context.Context, folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range entries {
		names = append(names, filepath.Join(folder, entry.Name()))
	}
	err = readAmong(names, func(name string) error { return r.file(ctx, name) })
	if errors.Is(err, errNoFiles) {
		return locate(folder, err)
	}
	return err
}

func (r *reader) file(ctx context.Context, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	src := source{Reader: file, name: name, written: time.Now()}
	src.hints = []string{filepath.Base(name), filepath.Base(filepath.Dir(name))}
	if info.Mode().IsRegular() && info.ModTime().Before(src.written) {
		src.written = info.ModTime()
	}
	return r.unpack(ctx, src)
}

// located is an error that already names its file.
type located struct{ error }

func (l located) Unwrap() error { return l.error }

// locate puts a file's name before an error that has none yet.
func locate(name string, err error) error {
	if err == nil || errors.As(err, &located{}) {
		return err
	}
	return located{fmt.Errorf("%s: %w", name, err)}
}
