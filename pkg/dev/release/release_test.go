package release

import (
	"archive/tar"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

const source = "../../.."

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fakeBuilds have programs that hold their own name and platform.
func fakeBuilds(t *testing.T) (builds []Build) {
	dist := t.TempDir()
	for _, platform := range []Platform{"linux/amd64", "linux/arm64", "darwin/arm64"} {
		build := Build{Platform: platform, Dir: filepath.Join(dist, strings.ReplaceAll(string(platform), "/", "_"))}
		check(t, os.Mkdir(build.Dir, 0o755))
		for _, program := range platform.programs() {
			check(t, os.WriteFile(filepath.Join(build.Dir, program), fmt.Append(nil, program, " ", platform), 0o700))
		}
		builds = append(builds, build)
	}
	return builds
}

func TestEachArchitecturePullsItsOwnPrograms(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	index := must(Image(fakeBuilds(t), source, "v1"))
	pushed := must(Push(t.Context(), index, must(Destination(server.Listener.Addr().String()+"/laminate:v1"))))

	for _, architecture := range []string{"amd64", "arm64"} {
		platform := oci.Platform{OS: "linux", Architecture: architecture}
		image := must(remote.Image(must(name.ParseReference(pushed)), remote.WithPlatform(platform)))
		got := programsIn(image)
		want := []string{
			"laminate-controller 755 laminate-controller linux/" + architecture,
			"laminate-agent 755 laminate-agent linux/" + architecture,
		}
		if user := must(image.ConfigFile()).Config.User; !slices.Equal(got, want) || user != "65532:65532" {
			t.Errorf("the image runs as %q and holds %v, want %v", user, got, want)
		}
	}
}

// programsIn returns the name, mode and contents of each file of an image but the licence.
func programsIn(image oci.Image) []string {
	var programs []string
	files := tar.NewReader(mutate.Extract(image))
	for {
		header, err := files.Next()
		if err != nil {
			return programs
		}
		if header.Name != license {
			programs = append(programs, fmt.Sprintf("%s %o %s", header.Name, header.Mode, must(io.ReadAll(files))))
		}
	}
}

func TestTheSameProgramsGiveTheSameImage(t *testing.T) {
	dir := t.TempDir()
	check(t, WriteImage(dir, must(Image(fakeBuilds(t), source, "v1")), "v1"))
	stored := must(must(layout.ImageIndexFromPath(dir)).IndexManifest()).Manifests
	again := must(must(Image(fakeBuilds(t), source, "v1")).Digest())
	if len(stored) != 1 || stored[0].Digest != again {
		t.Errorf("the layout holds %v, and a second build is %s", stored, again)
	}
}

func TestArchivesOpenWithTar(t *testing.T) {
	builds := fakeBuilds(t)
	linux, darwin := builds[0], builds[2]
	for build, want := range map[Build]string{
		linux:  "LICENSE laminate laminate-controller laminate-agent",
		darwin: "LICENSE laminate",
	} {
		listing := must(exec.Command("tar", "-tzf", must(build.Archive(source))).Output())
		if got := strings.Join(strings.Fields(string(listing)), " "); got != want {
			t.Errorf("the archive for %s holds %s, want %s", build.Platform, got, want)
		}
	}
}

func TestChecksumsAreInTheFormatOfSha256sum(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "a.tar.gz"), []byte("abc"), 0o600))
	check(t, WriteChecksums(filepath.Join(dir, "sums"), []string{filepath.Join(dir, "a.tar.gz")}))
	const want = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  a.tar.gz\n"
	if got := string(must(os.ReadFile(filepath.Join(dir, "sums")))); got != want {
		t.Errorf("got %q", got)
	}
}

func TestAPushNeedsARegistryAndATag(t *testing.T) {
	refused := []string{"", "laminate", "me/laminate:v1", "registry.test/laminate", "registry.test/Laminate:v1"}
	for _, text := range refused {
		if _, err := Destination(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
