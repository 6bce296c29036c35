package barfile

import (
	"archive/zip"
	"bufio"
	"bytes"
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

	"github.com/klauspost/compress/gzip"

	"github.com/barcast/barcast/shared/ahead"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// reader parses files into segments of one spool.
type reader struct {
	settings.Reading
	s3       store.S3Settings
	zone     *zone
	spool    *spool
	segments []*segment
}

// A source is a file, perhaps inside another.
type source struct {
	io.Reader
	// name is for messages. hints are the names that may show its symbol, the nearest first.
	name  string
	hints []string
	depth int
}

// holdsBars tells data from what lies beside it in a folder or an archive.
func holdsBars(name string) bool {
	extensions := []string{".csv", ".tsv", ".txt", ".gz", ".zip", ".parquet", ".arrow", ".arrows", ".feather"}
	base := strings.ToLower(path.Base(filepath.ToSlash(name)))
	return slices.Contains(extensions, path.Ext(base)) && !strings.HasPrefix(base, ".") && !strings.HasPrefix(base, "readme") && !strings.HasPrefix(base, "license")
}

// dataAmong picks the files to read. Text files count only where there is nothing else, since they are often notes.
func dataAmong(names []string) []string {
	names = slices.DeleteFunc(names, func(name string) bool { return !holdsBars(name) })
	isText := func(name string) bool { return strings.EqualFold(path.Ext(name), ".txt") }
	if others := slices.DeleteFunc(slices.Clone(names), isText); len(others) > 0 {
		return others
	}
	return names
}

func (r *reader) location(ctx context.Context, location string) error {
	if location == "-" {
		return r.unpack(ctx, source{Reader: os.Stdin, name: "standard input"})
	}
	if strings.HasPrefix(location, "s3://") {
		object, err := store.OpenObject(ctx, location, r.s3)
		if err != nil {
			return err
		}
		defer object.Close()
		return r.unpack(ctx, source{Reader: object, name: location, hints: []string{path.Base(location)}})
	}
	info, err := os.Stat(location)
	var names []string
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if names, _ = filepath.Glob(location); names == nil {
			return fmt.Errorf("%s: no such file", location)
		}
	case err != nil:
		return err
	case !info.IsDir():
		return r.file(ctx, location)
	default:
		entries, err := os.ReadDir(location)
		for _, entry := range entries {
			names = append(names, filepath.Join(location, entry.Name()))
		}
		if names = dataAmong(names); len(names) == 0 {
			return errors.Join(fmt.Errorf("%s: the folder holds no CSV, Parquet, Arrow, gzip or zip file", location), err)
		}
	}
	for _, name := range names {
		if err := r.file(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) file(ctx context.Context, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return r.unpack(ctx, source{Reader: file, name: name, hints: []string{filepath.Base(name), filepath.Base(filepath.Dir(name))}})
}

var errBomb = fmt.Errorf("it unpacks to more than the limit of %d times its size", maxRatio)

// meter counts what passes, and stops at the end of the context or at the limits on size.
type meter struct {
	io.Reader
	done  func() error
	count int64
	// packed is how much it took to produce that, if this is an unpacked stream.
	packed func() int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.count += int64(n)
	switch {
	case m.count > maxUnpacked:
		return 0, fmt.Errorf("it is larger than the limit of %d GiB", maxUnpacked>>30)
	case m.packed != nil && m.count > freeUnpacked && m.count > maxRatio*m.packed():
		return 0, errBomb
	case errors.Is(err, io.ErrUnexpectedEOF):
		return n, errors.New("the file is cut off")
	case err == nil:
		err = m.done()
	}
	return n, err
}

// located is an error that already names its file.
type located struct{ error }

func (l located) Unwrap() error { return l.error }

// unpack tells a file's form from its first bytes.
func (r *reader) unpack(ctx context.Context, src source) (err error) {
	defer func() {
		if err != nil && !errors.As(err, &located{}) {
			err = located{fmt.Errorf("%s: %w", src.name, err)}
		}
	}()
	if src.depth++; src.depth > 3 {
		return errors.New("archives are nested too deeply")
	}
	counted := &meter{Reader: src.Reader, done: ctx.Err}
	buffered := bufio.NewReaderSize(counted, 1<<16)
	magic, err := buffered.Peek(6)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }
	switch src.Reader = buffered; {
	case starts("\x1f\x8b"):
		inner, err := gzip.NewReader(buffered)
		if err != nil {
			return fmt.Errorf("damaged gzip file: %w", err)
		}
		unpacked, stop := ahead.Reader(&meter{Reader: inner, done: ctx.Err, packed: func() int64 { return counted.count }})
		defer stop()
		src.Reader = unpacked
		return r.unpack(ctx, src)
	case starts("PK\x03\x04"):
		return seekable(src, func(file *io.SectionReader) error { return r.unzip(ctx, src, file) })
	case starts("PAR1"), starts("ARROW1"), starts("\xff\xff\xff\xff"):
		return seekable(src, func(file *io.SectionReader) error { return r.columnar(ctx, src, file) })
	default:
		return r.text(src)
	}
}

// seekable copies a stream to a temporary file, for the forms whose index is at their end.
func seekable(src source, use func(*io.SectionReader) error) error {
	temporary, err := newSpool()
	if err != nil {
		return err
	}
	defer temporary.close()
	size, err := io.Copy(temporary.file, src)
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(temporary.file, 0, size))
}

func (r *reader) unzip(ctx context.Context, src source, file *io.SectionReader) error {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return fmt.Errorf("damaged zip file: %w", err)
	}
	var names []string
	for _, member := range archive.File {
		if member.Name == "xl/workbook.xml" {
			return errors.New("it is an Excel workbook: save the sheet as CSV")
		}
		names = append(names, member.Name)
	}
	if names = dataAmong(names); len(names) == 0 {
		return errors.New("the archive holds no CSV, Parquet or Arrow file")
	}
	// One meter runs over all members, since they can be made to overlap.
	unpacked := &meter{done: ctx.Err, packed: file.Size}
	for _, member := range archive.File {
		if !slices.Contains(names, member.Name) {
			continue
		}
		inner, err := member.Open()
		if err != nil {
			return err
		}
		unpacked.Reader = inner
		err = r.unpack(ctx, source{unpacked, src.name + ": " + member.Name, append([]string{path.Base(member.Name)}, src.hints...), src.depth})
		if err := errors.Join(err, inner.Close()); err != nil {
			return err
		}
	}
	return nil
}
