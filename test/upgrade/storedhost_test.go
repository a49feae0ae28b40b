package upgrade

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/laminate-project/laminate/test/harness"
)

// storedHost is a file in hosts/: an agent's root, and its Node's annotations, at one moment.
type storedHost struct {
	Annotations map[string]string `json:"annotations"`
	Files       tree              `json:"files"`
	// Outcome is how the release's agent finished the update or rollback that was in progress.
	Outcome outcome `json:"outcome,omitzero"`
}

type outcome struct {
	Actions []string          `json:"actions"`
	Report  map[string]string `json:"report"`
	Written tree              `json:"written,omitempty"`
	Deleted []string          `json:"deleted,omitempty"`
}

// applyTo returns the files that a host has after the outcome.
func (o outcome) applyTo(before tree) tree {
	after := maps.Clone(before)
	maps.Copy(after, o.Written)
	for _, name := range o.Deleted {
		delete(after, name)
	}
	return after
}

// restore makes the host and its Node. The agent is not started yet, and may read no config from the API server.
func (h storedHost) restore(t *testing.T) *harness.SoloNode {
	t.Helper()
	harness.CleanUpAfter(t)
	node := harness.NewSoloNode(t, "stored")
	h.Files.write(t, node.Root)
	node.Write(stateFile, ownedByThisUser(node.Read(stateFile)))
	harness.Edit(t, node.Name, func(node *corev1.Node) { node.Annotations = maps.Clone(h.Annotations) })
	return node
}

var (
	ownerInState = regexp.MustCompile(`,"[ug]id":\d+`)
	entryInState = regexp.MustCompile(`"kind":"(file|directory|link)"`)
)

// ownedByThisUser gives each path in a state the owner that it has in a restored root, where it would otherwise count
// as drift. The state leaves out an ID of 0.
func ownedByThisUser(state string) string {
	state = ownerInState.ReplaceAllString(state, "")
	if os.Geteuid() == 0 && os.Getegid() == 0 {
		return state
	}
	return entryInState.ReplaceAllString(state, fmt.Sprintf(`$0,"uid":%d,"gid":%d`, os.Geteuid(), os.Getegid()))
}
