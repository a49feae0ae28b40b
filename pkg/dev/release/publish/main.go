// Command publish is behind make dist and make push. It is not shipped.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/dev/release"
)

// The version becomes part of file names, a linker flag and a tag.
var validVersion = regexp.MustCompile(`^\w[\w.-]*$`)

func main() {
	version := flag.String("version", "", "the version that the programs report")
	platforms := flag.String("platforms", "", "such as \"linux/amd64 darwin/arm64\"")
	image := flag.String("push", "", "publish the image under this name, instead of filling dist/")
	flag.Parse()
	var err error
	switch {
	case !validVersion.MatchString(*version):
		err = fmt.Errorf("the version %q may hold only letters, digits and ._-", *version)
	case *image != "":
		err = push(context.Background(), *version, strings.Fields(*platforms), *image)
	default:
		err = dist(context.Background(), *version, strings.Fields(*platforms), "dist")
	}
	klog.Flush()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func compile(ctx context.Context, version string, platforms []string, dir string) (builds []release.Build, err error) {
	if len(platforms) == 0 {
		return nil, errors.New("there is no platform to build for")
	}
	for _, platform := range platforms {
		klog.InfoS("Building", "platform", platform, "version", version)
		build, err := release.Compile(ctx, release.Platform(platform), version, dir)
		if err != nil {
			return nil, err
		}
		builds = append(builds, build)
	}
	return builds, nil
}

func dist(ctx context.Context, version string, platforms []string, dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	builds, err := compile(ctx, version, platforms, dir)
	if err != nil {
		return err
	}
	archives := make([]string, len(builds))
	for i, build := range builds {
		if archives[i], err = build.Archive("."); err != nil {
			return err
		}
	}
	index, err := release.Image(builds, ".", version)
	if err != nil {
		return err
	}
	return errors.Join(
		release.WriteChecksums(filepath.Join(dir, "SHA256SUMS"), archives),
		release.WriteImage(filepath.Join(dir, "image"), index, version),
	)
}

func push(ctx context.Context, version string, platforms []string, image string) error {
	to, err := release.Destination(image)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "laminate-push-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	linux := slices.DeleteFunc(platforms, func(p string) bool { return !release.Platform(p).IsLinux() })
	builds, err := compile(ctx, version, linux, dir)
	if err != nil {
		return err
	}
	index, err := release.Image(builds, ".", version)
	if err != nil {
		return err
	}
	pushed, err := release.Push(ctx, index, to)
	if err != nil {
		return err
	}
	fmt.Println(pushed)
	return nil
}
