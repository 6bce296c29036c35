package barfile

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/barcast/barcast/shared/fault"
)

// workbook reads each sheet of an xlsx file that holds a table of bars.
func (r *reader) workbook(ctx context.Context, src source, file *io.SectionReader, archive *zip.Reader) error {
	limit := min(freeUnpacked+maxRatio*file.Size(), maxInMemory)
	if err := checkMembers(archive, limit); err != nil {
		return err
	}
	return fault.Guard(func() error {
		options := excelize.Options{RawCellValue: true, UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit}
		book, err := excelize.OpenReader(io.NewSectionReader(file, 0, file.Size()), options)
		if err != nil {
			return fmt.Errorf("damaged workbook: %w", err)
		}
		defer book.Close()
		return r.sheets(ctx, src, book)
	})
}

// checkMembers reads a workbook's parts through their checksums. Its rows would otherwise just end at any damage.
func checkMembers(archive *zip.Reader, limit int64) error {
	for _, member := range archive.File {
		content, err := member.Open()
		if err != nil {
			return fmt.Errorf("damaged workbook: %w", err)
		}
		size, err := io.Copy(io.Discard, io.LimitReader(content, limit+1))
		if err := errors.Join(err, content.Close()); err != nil {
			return fmt.Errorf("damaged workbook: %w", err)
		}
		limit -= size
		if limit < 0 {
			return fmt.Errorf("%w, or to over %d GiB: save the sheet as CSV", errBomb, maxInMemory>>30)
		}
	}
	return nil
}

func (r *reader) sheets(ctx context.Context, src source, book *excelize.File) error {
	properties, err := book.GetWorkbookProps()
	if err != nil {
		return fmt.Errorf("damaged workbook: %w", err)
	}
	if properties.Date1904 != nil && *properties.Date1904 {
		return errors.New("its dates are counted from 1904: save the sheet as CSV")
	}
	names := book.GetSheetList()
	before := r.found()
	for _, name := range names {
		sheet := src.part(name, name)
		sheet.ragged = true
		if len(names) == 1 && !isTicker(name) || strings.TrimRight(name, "0123456789") != name && !isTicker(name) {
			sheet.hints = src.hints // Such a name is likely the program's own, as Sheet1 is.
		}
		if err := r.sheet(ctx, sheet, book, name); err != nil && !holdsNoTable(err) {
			return locate(sheet.name, err)
		}
	}
	if r.found() == before {
		return errNoTable
	}
	return r.chooseAfter(before)
}

func (r *reader) sheet(ctx context.Context, src source, book *excelize.File, name string) error {
	rows, err := book.Rows(name)
	if err != nil {
		return fmt.Errorf("damaged workbook: %w", err)
	}
	defer rows.Close()
	return r.table(src, nil, func() ([]string, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if rows.Next() {
			cells, err := rows.Columns(excelize.Options{RawCellValue: true})
			trimCells(cells)
			return cells, err
		}
		if err := rows.Error(); err != nil {
			return nil, fmt.Errorf("damaged workbook: %w", err)
		}
		return nil, io.EOF
	})
}
