//go:build long

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/simulate"
)

func TestFiveThousandSmallSeriesAreIngested(t *testing.T) {
	const count = 5000
	startSystem(t)
	folder := t.TempDir()
	text := simulate.CSV(edgeBars(300, 1))
	for i := range count {
		Check(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("ACME%04d_H1.csv", i)), text, 0o600))
	}
	Equal(t, strings.Count(barcast(t, "ingest", folder), "300 of them new"), count)
	Equal(t, strings.Count(barcast(t, "series"), ":H1 "), count)
	Equal(t, strings.Count(barcast(t, "ingest", folder), " 0 of them new"), count)
}
