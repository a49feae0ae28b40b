package render

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

func TestWhatOnlyFitsCompressedIsCompressed(t *testing.T) {
	text := []byte(strings.Repeat("one of many like lines\n", 200_000))
	result := mustMerge(t, files("{path: /a, contents: "+gzipped(text)+"}"))
	stored := &mcv1.MachineConfig{Spec: result.Spec}
	stored.Name = mcv1.RenderedName("worker", result.Hash)
	if opened, err := rendered.Open(stored); err != nil || !slices.Equal(opened.File("/a").Contents, text) {
		t.Fatalf("the contents did not survive: %v", err)
	}
}

func TestCompressedLayersStaySmallUntilMerged(t *testing.T) {
	text := make([]byte, 1<<20)
	layer := mustMerge(t, files("{path: /etc/a, contents: "+gzipped(text)+"}")).Layers[0]
	runtime.GC()
	if layer.files[0].Contents != nil || layer.packed.decoded.Value() != nil || !layer.Writes("/etc") {
		t.Error("the layer holds its decoded contents, or has lost its paths")
	}
	if again := Merge([]Layer{layer}); !slices.Equal(again.Config.File("/etc/a").Contents, text) {
		t.Error("the contents did not come back")
	}
}

func TestLayersPastThePoolLimitAreNotUnpacked(t *testing.T) {
	oneMiB := withContents(gzipped(make([]byte, 1<<20)))
	result := merge(t, slices.Repeat([]string{oneMiB}, 65)...)
	for _, layer := range result.Layers {
		if layer.packed.decoded != (weak.Pointer[Content]{}) || !result.Findings.Failed() {
			t.Fatalf("%s was opened, or the merge went ahead: %s", layer.Name, result.Findings)
		}
	}
}

func TestPoolsShareTheContentsOfACompressedLayer(t *testing.T) {
	first := mustMerge(t, withContents(gzipped(make([]byte, 1<<20))))
	runtime.GC()
	second := Merge(first.Layers)
	if &first.Config.File("/a").Contents[0] != &second.Config.File("/a").Contents[0] {
		t.Error("each pool has a copy of its own")
	}
}

func TestACompressedLayerIsCheckedBeforeAnyMerge(t *testing.T) {
	layer := merge(t, withContents(withHash(gzipped(make([]byte, 1<<20)), "other"))).Layers[0]
	if got := layer.Findings.String(); !strings.Contains(got, "does not match the contents") {
		t.Errorf("the layer's own findings are %q", got)
	}
}
