package formats_test

import (
	"strings"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/formats"
)

func TestSizing(t *testing.T) {
	for _, c := range []struct {
		gib, cpus   int
		memory, cpu string
	}{
		{4, 1, "1Gi", "500m"},
		{16, 8, "1Gi", "500m"},
		{32, 48, "2Gi", "620m"},
		{64, 64, "4Gi", "820m"},
		{256, 128, "10Gi", "1580m"},
	} {
		got := string(formats.Sizing(uint64(c.gib)<<30, c.cpus))
		if !strings.Contains(got, "memory: "+c.memory) || !strings.Contains(got, "cpu: "+c.cpu) {
			t.Errorf("%d GiB and %d CPUs gave\n%s", c.gib, c.cpus, got)
		}
	}
}
