package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
)

// The package's own tests run against its wheel, in a new environment outside the checkout. That borrows only the
// libraries of the Python on the PATH, so nothing is downloaded.
func TestThePythonPackageWorksFromItsWheel(t *testing.T) {
	t.Parallel()
	const needs = "import importlib.util as u; assert all(map(u.find_spec, " +
		"'pyarrow pandas polars lightgbm torch pip setuptools'.split()))"
	if exec.Command("python", "-c", needs).Run() != nil {
		Lacks(t, "python with pyarrow, pandas, polars, lightgbm, torch, pip and setuptools")
	}
	folder := t.TempDir()
	Check(t, os.CopyFS(filepath.Join(folder, "source"), os.DirFS("../../python")))
	Check(t, os.CopyFS(filepath.Join(folder, "examples"), os.DirFS("../../examples")))
	c := exec.CommandContext(t.Context(), "bash", "-euc", `
		export PIP_NO_INDEX=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1
		python -m pip wheel -q --no-deps --no-build-isolation -w dist ./source
		python -m venv --system-site-packages --without-pip env
		env/bin/python -m pip install -q dist/barcast-`+release+`-*.whl
		mv source/tests .
		rm -r source
		PATH=$PWD/env/bin:$PATH python -m unittest discover -s tests`)
	c.Dir = folder
	c.Env = append(os.Environ(), asProgram+"=1", "BARCAST_BIN="+Must(os.Executable())(t), "PYTHONPATH=")
	if out, err := c.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
}
