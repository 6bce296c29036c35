// Package reference lets tests find the expected values and real bars, which are kept outside the project.
package reference

import (
	"os"
	"path/filepath"
	"testing"
)

// Path is a file under $BARCAST_REFERENCE. It skips the test where that is unset.
func Path(t testing.TB, parts ...string) string {
	t.Helper()
	root := os.Getenv("BARCAST_REFERENCE")
	if root == "" {
		t.Skip("set BARCAST_REFERENCE to the folder that holds reference/ and data/")
	}
	return filepath.Join(append([]string{root}, parts...)...)
}
