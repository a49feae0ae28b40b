// Package release builds what is shipped: archives, checksums and a multi-architecture
// image. It needs only the Go toolchain, and the same source gives the same bytes.
//
// It runs go build, writes to the directory that it is given, and pushes to a registry if asked.
package release

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

const (
	cli        = "laminate"
	controller = "laminate-controller"
	agent      = "laminate-agent"
	license    = "LICENSE"
)

// Platform is an operating system and an architecture, as in linux/arm64.
type Platform string

func (p Platform) split() (system, architecture string) {
	system, architecture, _ = strings.Cut(string(p), "/")
	return system, architecture
}

// IsLinux reports whether the platform can run a node, and so has an image.
func (p Platform) IsLinux() bool { return strings.HasPrefix(string(p), "linux/") }

func (p Platform) programs() []string {
	if p.IsLinux() {
		return []string{cli, controller, agent}
	}
	return []string{cli}
}

// Build is the programs of one platform.
type Build struct {
	Platform Platform
	// Dir holds the programs.
	Dir string
}

// Compile builds static programs from the module in the current directory, into a new directory in dist.
func Compile(ctx context.Context, platform Platform, version, dist string) (Build, error) {
	system, architecture := platform.split()
	dirName := fmt.Sprintf("laminate_%s_%s_%s", version, system, architecture)
	build := Build{Platform: platform, Dir: filepath.Join(dist, dirName)}
	args := []string{
		"build", "-trimpath", "-buildvcs=false", "-o", build.Dir + "/",
		"-ldflags", "-s -w -X github.com/laminate-project/laminate/pkg/base/version.Version=" + version,
	}
	for _, program := range platform.programs() {
		args = append(args, "./cmd/"+program)
	}
	command := exec.CommandContext(ctx, "go", args...)
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture)
	if output, err := command.CombinedOutput(); err != nil {
		return build, fmt.Errorf("build for %s: %w\n%s", platform, err, output)
	}
	return build, nil
}

// pack returns a tar of some of a build's programs and the licence, with nothing of the machine that made it.
func (b Build) pack(licensePath string, programs ...string) ([]byte, error) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	add := func(path string, mode int64) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		header := &tar.Header{Name: filepath.Base(path), Mode: mode, Size: int64(len(data)), ModTime: time.Unix(0, 0)}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err = archive.Write(data)
		return err
	}
	errs := []error{add(licensePath, 0o644)}
	for _, program := range programs {
		errs = append(errs, add(filepath.Join(b.Dir, program), 0o755))
	}
	err := errors.Join(append(errs, archive.Close())...)
	return packed.Bytes(), err
}

// Archive writes a build as a .tar.gz beside its directory, and returns the file's path.
func (b Build) Archive(source string) (string, error) {
	packed, err := b.pack(filepath.Join(source, license), b.Platform.programs()...)
	if err != nil {
		return "", err
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err = writer.Write(packed)
	if err := errors.Join(err, writer.Close()); err != nil {
		return "", err
	}
	path := b.Dir + ".tar.gz"
	return path, renameio.WriteFile(path, compressed.Bytes(), 0o644)
}

// WriteChecksums writes a file for sha256sum -c, about files in the same directory.
func WriteChecksums(path string, files []string) error {
	var sums []byte
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), filepath.Base(file))
	}
	return renameio.WriteFile(path, sums, 0o644)
}
