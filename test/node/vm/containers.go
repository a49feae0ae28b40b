//go:build node

package vm

import (
	"archive/tar"
	"bytes"
	"io"

	"github.com/google/go-containerregistry/pkg/name"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/laminate-project/laminate/test/harness"
)

// The images that the node holds from the start. Both are a Busybox.
const (
	TestImage  = "preloaded.test/busybox:1"
	pauseImage = "preloaded.test/pause:1"
)

// Busybox returns an image that holds only /bin/busybox, and sleeps. Each label gives another digest.
func (vm *VM) Busybox(t harness.T, label string) oci.Image {
	t.Helper()
	program := vm.Run(t, "cat /bin/busybox")
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	harness.Must(t, archive.WriteHeader(&tar.Header{Name: "bin/busybox", Mode: 0o755, Size: int64(len(program))}))
	_, err := io.WriteString(archive, program)
	harness.Must(t, err)
	harness.Must(t, archive.Close())

	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(files.Bytes())), nil
	})
	harness.Must(t, err)
	image, err := mutate.ConfigFile(empty.Image, &oci.ConfigFile{
		OS: "linux", Architecture: "amd64", RootFS: oci.RootFS{Type: "layers"},
		Config: oci.Config{
			Entrypoint: []string{"/bin/busybox"}, Cmd: []string{"sleep", "inf"},
			Labels: map[string]string{"purpose": label},
		},
	})
	harness.Must(t, err)
	image, err = mutate.AppendLayers(image, layer)
	harness.Must(t, err)
	return image
}

func (vm *VM) preloadImages(t harness.T) {
	t.Helper()
	var archive bytes.Buffer
	harness.Must(t, tarball.MultiRefWrite(map[name.Reference]oci.Image{
		name.MustParseReference(pauseImage): vm.Busybox(t, "pause"),
		name.MustParseReference(TestImage):  vm.Busybox(t, "test"),
	}, &archive))
	vm.Put(t, "/run/images.tar", archive.Bytes(), 0o600)
	vm.Run(t, "systemctl start containerd && ctr --namespace k8s.io images import /run/images.tar")
}
