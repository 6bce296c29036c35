package barfile

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/barcast/barcast/shared/prefetch"
)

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
	case err != nil:
		return n, err
	}
	return n, m.done()
}

// unpack reads a source of any form, and names it in an error.
func (r *reader) unpack(ctx context.Context, src source) error {
	return locate(src.name, r.byFirstBytes(ctx, src))
}

func (r *reader) byFirstBytes(ctx context.Context, src source) error {
	src.depth++
	if src.depth > 3 {
		return errors.New("archives are nested too deeply")
	}
	counted := &meter{Reader: src.Reader, done: ctx.Err}
	buffered := bufio.NewReaderSize(counted, 1<<16)
	magic, err := buffered.Peek(6)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }
	src.Reader = buffered
	switch {
	case starts("\x1f\x8b"):
		inner, err := gzip.NewReader(buffered)
		if err != nil {
			return fmt.Errorf("damaged gzip file: %w", err)
		}
		packed := func() int64 { return counted.count }
		unpacked, stop := prefetch.Reader(&meter{Reader: inner, done: ctx.Err, packed: packed})
		defer stop()
		src.Reader = unpacked
		return r.unpack(ctx, src)
	case starts("PK\x03\x04"):
		return seekable(src, func(file *io.SectionReader) error { return r.unzip(ctx, src, file) })
	case starts("PAR1"), starts("ARROW1"), starts("\xff\xff\xff\xff"):
		return seekable(src, func(file *io.SectionReader) error { return r.columnar(ctx, src, file) })
	case starts("\xd0\xcf\x11\xe0"):
		return errors.New("it is an Excel workbook of the old kind, or one with a password: save it as xlsx or CSV")
	default:
		return r.text(ctx, src)
	}
}

// seekable copies a stream to a temporary file, for the forms whose index is at their end.
func seekable(src source, use func(*io.SectionReader) error) error {
	file, err := newTemporary()
	if err != nil {
		return err
	}
	defer file.close()
	size, err := io.Copy(file, src)
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(file, 0, size))
}

func (r *reader) unzip(ctx context.Context, src source, file *io.SectionReader) error {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return fmt.Errorf("damaged zip file: %w", err)
	}
	var names []string
	members := map[string][]*zip.File{}
	for _, member := range archive.File {
		if members[member.Name] == nil {
			names = append(names, member.Name)
		}
		members[member.Name] = append(members[member.Name], member)
	}
	if slices.Contains(names, "xl/workbook.xml") {
		return r.workbook(ctx, src, file, archive)
	}
	// One meter runs over all members, since they can be made to overlap.
	unpacked := &meter{done: ctx.Err, packed: file.Size}
	return readAmong(names, func(name string) error {
		inner := src.part(name, path.Base(name))
		if folder := path.Dir(name); folder != "." {
			inner.hints = slices.Insert(inner.hints, 1, path.Base(folder))
		}
		inner.Reader = unpacked
		for _, member := range members[name] {
			content, err := member.Open()
			if err != nil {
				return err
			}
			unpacked.Reader = content
			if err := errors.Join(r.unpack(ctx, inner), content.Close()); err != nil {
				return err
			}
		}
		return nil
	})
}
