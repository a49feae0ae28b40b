package upgrade

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/test/harness"
)

const (
	agentDir    = "/var/lib/laminate"
	stateFile   = agentDir + "/state.json"
	actionsFile = agentDir + "/simulated/actions.log"
)

// hostView is what can be seen of a simulated host from outside its agent.
type hostView struct {
	// files leaves out the agent's own directory, whose format a later release may change.
	files tree
	// written has the time of each file's last write, which shows a write of the same contents.
	written map[string]string
	actions []string
}

func viewHost(t *testing.T, root string) hostView {
	t.Helper()
	view := hostView{files: readTree(t, root), written: map[string]string{}}
	for line := range strings.Lines(view.files[actionsFile].contents()) {
		view.actions = append(view.actions, strings.TrimSpace(line))
	}
	maps.DeleteFunc(view.files, func(name string, _ entry) bool { return strings.HasPrefix(name, agentDir) })
	for name := range view.files {
		info, err := os.Lstat(filepath.Join(root, name))
		harness.Must(t, err)
		view.written[name] = info.ModTime().String()
	}
	return view
}

func (v hostView) actionsSince(before hostView) []string { return v.actions[len(before.actions):] }

func checkActions(t *testing.T, node string, before, after hostView, want ...string) {
	t.Helper()
	got := after.actionsSince(before)
	if !slices.Equal(got, want) {
		t.Errorf("the actions on %s were %q, want %q", node, got, want)
	}
}

func checkUntouched(t *testing.T, node string, before, after hostView) {
	t.Helper()
	checkActions(t, node, before, after)
	checkSame(t, "the files of "+node, before.files, after.files)
	checkSame(t, "the times of writing on "+node, before.written, after.written)
}

func (r release) originals(t *testing.T) tree {
	t.Helper()
	return readYAML[tree](t, r.path("originals.yaml"))
}
