package imports

import (
	"slices"
	"testing"
)

// outsideWorld lists the packages, with all beneath them, that reach a cluster, a disk,
// the network, a log or a source of chance.
var outsideWorld = []string{
	"crypto/rand", "io/ioutil", "log", "math/rand", "net/http", "os", "path/filepath", "syscall",
	"github.com/go-logr", "github.com/google/renameio", "golang.org/x/sys",
	"k8s.io/apimachinery/pkg/util/rand", "k8s.io/apimachinery/pkg/util/uuid",
	"k8s.io/apimachinery/pkg/util/wait", "k8s.io/client-go", "k8s.io/klog", "k8s.io/utils/clock",
	"sigs.k8s.io/controller-runtime",
}

// outsideCalls lists what does the same in packages that the core needs for their types.
var outsideCalls = map[string][]string{
	"fmt":  {"Print", "Printf", "Println"},
	"net":  {"Dial", "DialTimeout", "Dialer", "Listen", "LookupHost", "LookupIP"},
	"time": {"After", "AfterFunc", "NewTicker", "NewTimer", "Now", "Since", "Sleep", "Tick", "Until"},

	"k8s.io/apimachinery/pkg/apis/meta/v1": {"Now", "NowMicro"},
}

func TestTheCoreIsPure(t *testing.T) {
	// The core imports templates, so that must be pure too.
	packages := packagesIn(t, "templates")
	for _, folder := range core {
		packages = append(packages, packagesIn(t, "pkg/"+folder)...)
	}
	for _, p := range packages {
		for _, imported := range p.imports() {
			if beneathAny(imported, outsideWorld) || imported == module+"install" {
				t.Errorf("%s is core, but imports %s", p.path, imported)
			}
		}
		for _, used := range p.uses() {
			if slices.Contains(outsideCalls[used.path], used.name) {
				t.Errorf("%s is core, but uses %s.%s", p.path, used.path, used.name)
			}
		}
	}
}

// Within the agent, files go through agent/disk, which cannot leave the host's root,
// and programs through agent/system.
func TestTheAgentDecidesWithoutTouchingItsHost(t *testing.T) {
	direct := []string{"os", "syscall", "golang.org/x/sys", "github.com/google/renameio"}
	for _, dir := range []string{"desired", "formats", "update"} {
		for _, p := range packagesIn(t, "pkg/agent/"+dir) {
			for _, imported := range p.imports() {
				if beneathAny(imported, direct) {
					t.Errorf("%s imports %s", p.path, imported)
				}
			}
		}
	}
}

// An update and its rollback must work with the API server gone.
func TestAnUpdateNeedsNoAPIServer(t *testing.T) {
	for _, path := range []string{"pkg/agent/update", "pkg/agent/installer"} {
		if reachedFrom(t, path)["pkg/agent/cluster"] {
			t.Errorf("%s links the agent's client", path)
		}
	}
}
