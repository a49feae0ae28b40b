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
		image := must(remote.Image(must(name.ParseReference(pushed)), remote.WithPlatform(oci.Platform{OS: "linux", Architecture: architecture})))
		var got []string
		for files := tar.NewReader(mutate.Extract(image)); ; {
			header, err := files.Next()
			if err != nil {
				break
			}
			if header.Name != license {
				got = append(got, fmt.Sprintf("%s %o %s", header.Name, header.Mode, must(io.ReadAll(files))))
			}
		}
		want := fmt.Sprintf("[laminate-controller 755 laminate-controller linux/%s laminate-agent 755 laminate-agent linux/%[1]s]", architecture)
		if user := must(image.ConfigFile()).Config.User; fmt.Sprint(got) != want || user != "65532:65532" {
			t.Errorf("the image runs as %q and holds %v, want %v", user, got, want)
		}
	}
}

func TestTheSameProgramsGiveTheSameImage(t *testing.T) {
	dir := t.TempDir()
	check(t, WriteImage(dir, must(Image(fakeBuilds(t), source, "v1")), "v1"))
	stored := must(must(layout.ImageIndexFromPath(dir)).IndexManifest()).Manifests
	if again := must(must(Image(fakeBuilds(t), source, "v1")).Digest()); len(stored) != 1 || stored[0].Digest != again {
		t.Errorf("the layout holds %v, and a second build is %s", stored, again)
	}
}

func TestArchivesOpenWithTar(t *testing.T) {
	builds := fakeBuilds(t)
	for i, want := range map[int]string{0: "LICENSE laminate laminate-controller laminate-agent", 2: "LICENSE laminate"} {
		listing := must(exec.Command("tar", "-tzf", must(builds[i].Archive(source))).Output())
		if got := strings.Join(strings.Fields(string(listing)), " "); got != want {
			t.Errorf("the archive for %s holds %s, want %s", builds[i].Platform, got, want)
		}
	}
}

func TestChecksumsAreInTheFormatOfSha256sum(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "a.tar.gz"), []byte("abc"), 0o600))
	check(t, WriteChecksums(filepath.Join(dir, "sums"), []string{filepath.Join(dir, "a.tar.gz")}))
	if got := string(must(os.ReadFile(filepath.Join(dir, "sums")))); got != "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  a.tar.gz\n" {
		t.Errorf("got %q", got)
	}
}

func TestAPushNeedsARegistryAndATag(t *testing.T) {
	for _, text := range []string{"", "laminate", "me/laminate:v1", "registry.test/laminate", "registry.test/Laminate:v1"} {
		if _, err := Destination(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
