// Command release builds an archive for each platform, and their checksums, into dist. Run it from the repository's
// root.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

var platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

func main() {
	if err := release(); err != nil {
		log.Fatal(err)
	}
}

func release() error {
	changes, err := os.ReadFile("CHANGELOG.md")
	if err != nil {
		return err
	}
	if err := os.MkdirAll("dist", 0o777); err != nil {
		return err
	}
	version := regexp.MustCompile(`## (\d\S+)`).FindSubmatch(changes)[1]
	sums := ""
	for _, platform := range platforms {
		system, processor, _ := strings.Cut(platform, "/")
		name, data, err := build(fmt.Sprintf("barcast-%s-%s-%s", version, system, processor), system, processor)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join("dist", name), data, 0o666); err != nil {
			return err
		}
		fmt.Println(filepath.Join("dist", name))
		sums += fmt.Sprintf("%x  %s\n", sha256.Sum256(data), name)
	}
	return os.WriteFile(filepath.Join("dist", "SHA256SUMS"), []byte(sums), 0o666)
}

// build gives an archive of one folder, with the program and its manual.
func build(folder, system, processor string) (name string, data []byte, err error) {
	stage, err := os.MkdirTemp("", "release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	inside := filepath.Join(stage, folder)
	compile := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", inside+string(filepath.Separator),
		"./cmd/barcast")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOOS="+system, "GOARCH="+processor)
	compile.Stderr = os.Stderr
	err = compile.Run()
	for _, tree := range []string{"docs", "examples", "experiments"} {
		err = errors.Join(err, os.CopyFS(filepath.Join(inside, tree), os.DirFS(tree)))
	}
	for _, file := range []string{"README.md", "CHANGELOG.md"} {
		text, failure := os.ReadFile(file)
		err = errors.Join(err, failure, os.WriteFile(filepath.Join(inside, file), text, 0o666))
	}
	if err != nil {
		return "", nil, err
	}
	return pack(folder, os.DirFS(stage), system == "windows")
}

func pack(folder string, files fs.FS, zipped bool) (name string, data []byte, err error) {
	var out bytes.Buffer
	if zipped {
		w := zip.NewWriter(&out)
		err = errors.Join(w.AddFS(files), w.Close())
		return folder + ".zip", out.Bytes(), err
	}
	packed := gzip.NewWriter(&out)
	w := tar.NewWriter(packed)
	err = errors.Join(w.AddFS(files), w.Close(), packed.Close())
	return folder + ".tar.gz", out.Bytes(), err
}
