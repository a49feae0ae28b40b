package release

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// maxImageSize bounds what every node has to pull.
const maxImageSize = 60_000_000

// Image returns an index with an image for each Linux build. The images have no base: the
// programs are static, and the installer uses the host's own systemctl.
func Image(builds []Build, source, version string) (oci.ImageIndex, error) {
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, build := range builds {
		if !build.Platform.IsLinux() {
			continue
		}
		image, err := build.image(source, version)
		if err != nil {
			return nil, fmt.Errorf("image for %s: %w", build.Platform, err)
		}
		system, architecture := build.Platform.split()
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add:        image,
			Descriptor: oci.Descriptor{Platform: &oci.Platform{OS: system, Architecture: architecture}},
		})
	}
	return index, nil
}

func (b Build) image(source, version string) (oci.Image, error) {
	packed, err := b.pack(filepath.Join(source, license), controller, agent)
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed)), nil }
	layer, err := tarball.LayerFromOpener(open,
		tarball.WithMediaType(types.OCILayer),
		tarball.WithCompressionLevel(gzip.DefaultCompression),
		tarball.WithCompressedCaching,
	)
	if err != nil {
		return nil, err
	}
	size, err := layer.Size()
	if err != nil {
		return nil, err
	}
	if size > maxImageSize {
		return nil, fmt.Errorf("it takes %d bytes compressed, and the limit is %d", size, maxImageSize)
	}
	image := mutate.MediaType(empty.Image, types.OCIManifestSchema1)
	image = mutate.ConfigMediaType(image, types.OCIConfigJSON)
	image, err = mutate.ConfigFile(image, b.imageConfig(version))
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

func (b Build) imageConfig(version string) *oci.ConfigFile {
	system, architecture := b.Platform.split()
	return &oci.ConfigFile{
		OS:           system,
		Architecture: architecture,
		RootFS:       oci.RootFS{Type: "layers"},
		Config: oci.Config{
			Entrypoint: []string{"/" + controller},
			User:       "65532:65532",
			// The installer looks for the host's programs on this path.
			Env: []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
			Labels: map[string]string{
				"org.opencontainers.image.version":  version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	}
}

// WriteImage writes an OCI image layout that holds the index as its one entry.
func WriteImage(dir string, index oci.ImageIndex, version string) error {
	written, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	annotations := map[string]string{"org.opencontainers.image.ref.name": version}
	return written.AppendIndex(index, layout.WithAnnotations(annotations))
}

// Destination reads where to push. It insists on a registry and a tag, so that a slip does not publish to Docker Hub.
func Destination(text string) (name.Tag, error) {
	tag, err := name.NewTag(text, name.StrictValidation)
	if err != nil {
		return tag, fmt.Errorf("%q is not REGISTRY/REPOSITORY:TAG: %w", text, err)
	}
	return tag, nil
}

// Push publishes the index with the credentials of docker login or podman login, and
// returns a reference that pins its digest.
func Push(ctx context.Context, index oci.ImageIndex, to name.Tag) (string, error) {
	err := remote.WriteIndex(to, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	if err != nil {
		return "", fmt.Errorf("push %s: %w", to, err)
	}
	digest, err := index.Digest()
	return fmt.Sprintf("%s@%s", to, digest), err
}
