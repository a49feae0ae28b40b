package runtime

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

func pidsLimit(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
	if s.PidsLimit == 0 { // a limit of zero would stop runc from starting any container
		return nil
	}
	if s.PidsLimit < 20 && s.PidsLimit != -1 {
		found.Errorf(at, "%d is too low; use at least 20, or -1 for no limit", s.PidsLimit)
	}
	return s.PidsLimit
}

func logLevel(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
	return choice(s.LogLevel, found, at, "fatal", "panic", "error", "warn", "info", "debug", "trace")
}

func defaultRuntime(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
	return choice(s.DefaultRuntime, found, at, "crun", "runc")
}

func choice(value string, found *finding.List, at *field.Path, allowed ...string) any {
	if value == "" {
		return nil
	}
	found.OneOf(at, value, allowed...)
	return value
}

func logSizeMax(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
	size := byteCount(s.LogSizeMax, found, at)
	if size == 0 {
		return nil
	}
	if size > 0 && size < 8192 {
		found.Errorf(at, "%s would stop CRI-O; use at least 8Ki, or -1 for no limit", s.LogSizeMax)
	}
	return max(size, -1)
}

// overlaySize is written in bytes: CRI-O reads 8G as 8 GiB and cannot read 8Gi.
func overlaySize(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
	size := byteCount(s.OverlaySize, found, at)
	if size == 0 {
		return nil
	}
	if size < 0 {
		found.Errorf(at, "must not be negative; leave it out for no limit")
	}
	return []string{fmt.Sprintf("overlay.size=%d", size)}
}

func byteCount(text mcv1.Quantity, found *finding.List, at *field.Path) int64 {
	if text == "" {
		return 0
	}
	size, err := text.Parse()
	magnitude := math.Abs(size.AsApproximateFloat64())
	switch {
	case err != nil:
		found.Errorf(at, "%v", err)
	case magnitude > 1<<60:
		found.Errorf(at, "%s is too large; the most is 1Ei", text)
	case strings.HasSuffix(string(text), "m") && magnitude > 0:
		found.Errorf(at, "%s is in thousandths of a byte; for megabytes write M or Mi", text)
	default:
		return size.Value()
	}
	return 0
}

func layerStores(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
	return stores(s.AdditionalLayerStores, 5, "overlay.additionallayerstore=%s:ref", found, at)
}

func imageStores(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
	return stores(s.AdditionalImageStores, 10, "overlay.imagestore=%s", found, at)
}

func artifactStores(s mcv1.RuntimeSettings, found *finding.List, at *field.Path) any {
	return stores(s.AdditionalArtifactStores, 10, "%s", found, at)
}

var storePath = regexp.MustCompile(`^(/[A-Za-z0-9._-]+)+/?$`)

func stores(list []mcv1.Store, most int, format string, found *finding.List, at *field.Path) any {
	if len(list) == 0 {
		return nil
	}
	if len(list) > most {
		found.Errorf(at, "may have at most %d entries", most)
		return nil
	}
	var values []string
	for i, store := range list {
		if !storePath.MatchString(store.Path) || len(store.Path) > 256 || slices.Contains(list[:i], store) {
			found.Errorf(at.Index(i).Child("path"),
				"must be an absolute path, listed once, of at most 256 letters, digits and / . _ -")
		}
		values = append(values, fmt.Sprintf(format, store.Path))
	}
	return values
}
