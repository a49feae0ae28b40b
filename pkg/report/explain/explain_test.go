package explain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/report/explain"
	"github.com/laminate-project/laminate/test/harness"
)

type objects = []metav1.Object

func worker(t *testing.T, given objects) *evaluate.Pool {
	t.Helper()
	all := evaluate.Objects{}.With(harness.Pool("worker"))
	for _, object := range given {
		all.Add(object)
	}
	pool := evaluate.Converged(all, nil).Pool("worker")
	if pool.Name == "" {
		t.Fatal(pool.Findings)
	}
	return pool
}

func layer(name, ignition string, merged ...string) *mcv1.MachineConfig {
	object := harness.Layer(name, "worker", "{ignition: {version: 3.5.0}, "+ignition+"}")
	object.Spec.MergeFiles = merged
	return object
}

func file(path, text, more string) string {
	return fmt.Sprintf("storage: {files: [{path: %s, contents: {inline: %q}, %s}]}", path, text, more)
}

func kubelet(name, settings string) metav1.Object {
	return harness.KubeletConfig(name, "worker", settings)
}

func logLevel(name, level string) metav1.Object {
	return harness.RuntimeConfig(name, "worker", mcv1.RuntimeSettings{LogLevel: level})
}

// lines writes each entry as "setting = value (source) over value (source) ...".
func lines(entries []*explain.Entry) (all []string) {
	for _, entry := range entries {
		line := fmt.Sprintf("%s = %s (%s)", entry.Setting, entry.Value, entry.Source.Name)
		for _, lost := range entry.Lost {
			line += fmt.Sprintf(" over %s (%s)", lost.Value, lost.Source.Name)
		}
		all = append(all, line)
	}
	return all
}

const hidden = "(hidden; use --show-secrets)"

func TestEntries(t *testing.T) {
	const dropIn = rendered.KubeletDir + "/99-mine.conf"
	for _, test := range []struct {
		name    string
		objects objects
		secrets explain.Secrets
		query   string
		want    []string
	}{
		{
			name:    "the later CR wins, and the nearest rival comes first",
			objects: objects{kubelet("a", "maxPods: 1"), kubelet("b", "maxPods: 2"), kubelet("c", "maxPods: 3")},
			want:    []string{"kubelet maxPods = 3 (c) over 2 (b) over 1 (a)"},
		},
		{
			name:    "a later drop-in wins over a CR",
			objects: objects{kubelet("a", "maxPods: 1"), layer("50", file(dropIn, "maxPods: 2", ""))},
			query:   "maxPods",
			want:    []string{"kubelet maxPods = 2 (50) over 1 (a)"},
		},
		{
			name:    "the kubelet reads the first document of a drop-in",
			objects: objects{layer("50", file(dropIn, "kind: K\nmaxPods: 2\n---\npodsPerCore: 3", ""))},
			query:   "kubelet",
			want:    []string{"kubelet maxPods = 2 (50)"},
		},
		{
			name:    "a runtime setting stands for its file",
			objects: objects{logLevel("a", "info"), logLevel("b", "debug")},
			want:    []string{"runtime logLevel = debug (b) over info (a)"},
		},
		{
			name:    "a mirror names its set",
			objects: objects{harness.DigestMirrors("a", "s.example m.example NeverContactSource")},
			query:   "mirrors",
			want:    []string{"mirror s.example = m.example (never the source) (a)"},
		},
		{
			name: "a merged file is shown key by key",
			objects: objects{
				layer("10", file("/a.json", `{"x": {"y": 1}}`, "")),
				layer("20", file("/a.json", `{"x": {"y": 2}}`, ""), "/a.json"),
			},
			want: []string{"file /a.json key x.y = 2 (20) over 1 (10)", "file /a.json = (merged key by key) (10)"},
		},
		{
			name:    "a private file",
			objects: objects{layer("10", file("/a", "x", "mode: 0600"))},
			want:    []string{"file /a mode = 0600 (10)", "file /a = " + hidden + " (10)"},
		},
		{
			name:    "a private file, on request",
			objects: objects{layer("10", file("/a", "x", "mode: 0600"))},
			secrets: explain.ShowSecrets,
			want:    []string{"file /a mode = 0600 (10)", "file /a = x (10)"},
		},
		{
			name:    "a file in a private directory",
			objects: objects{layer("10", file("/d/e/a", "x", "")), layer("20", privateDirectory)},
			query:   "/d/e",
			want:    []string{"file /d/e/a = " + hidden + " (10)"},
		},
		{
			name:    "text that lost with its private mode",
			objects: objects{layer("10", file("/a", "x", "mode: 0600")), layer("20", file("/a", "z", "mode: 0644"))},
			want:    []string{"file /a mode = 0644 (20) over 0600 (10)", "file /a = z (20) over " + hidden + " (10)"},
		},
		{
			name:    "the names of a private file's keys",
			objects: objects{layer("10", file("/a", "{x: 1, z: 2}", "mode: 0600"), "/a")},
			want:    []string{"file /a keys = " + hidden + " (10)", "file /a mode = 0600 (10)"},
		},
		{
			name:    "text appended to the host's file",
			objects: objects{layer("10", "storage: {files: [{path: /a, append: [{inline: x}]}]}")},
			want:    []string{"file /a append = " + hidden + " (10)"},
		},
		{
			name:    "a password hash",
			objects: objects{layer("10", "passwd: {users: [{name: core, passwordHash: x}]}")},
			want:    []string{"user core passwordHash = " + hidden + " (10)"},
		},
	} {
		got := lines(explain.Select(explain.Entries(worker(t, test.objects), test.secrets), test.query))
		if !slices.Equal(got, test.want) {
			t.Errorf("%s:\ngot  %q\nwant %q", test.name, got, test.want)
		}
	}
}

const privateDirectory = "storage: {directories: [{path: /d, mode: 0700}]}"

// oneOfEach sets every sort of item.
func oneOfEach() objects {
	spec := layer("10", "systemd: {units: [{name: a.service, mask: false, dropins: [{name: b.conf, contents: ''}]}]}")
	spec.Spec.KernelArguments = []string{"quiet=1"}
	spec.Spec.FIPS = true
	spec.Spec.OnChange = []mcv1.ChangeRule{{Unit: "b.service", Actions: []mcv1.Action{{Type: "None"}}}}
	return objects{
		spec,
		layer("20", file("/etc/a", "x", "mode: 0640, user: {id: 5}")),
		layer("30", privateDirectory),
		layer("40", "storage: {links: [{path: /l, target: /etc/a}]}"),
		layer("50", "passwd: {users: [{name: core, shell: /bin/sh}], groups: [{name: wheel, gid: 9}]}"),
		harness.DigestMirrors("m", "s.example/team m.example"),
		logLevel("r", "info"),
		kubelet("k", "{maxPods: 1, evictionHard: {memory.available: 1Gi}}"),
	}
}

func TestSelect(t *testing.T) {
	const eviction = "kubelet evictionHard.memory.available"
	entries := explain.Entries(worker(t, oneOfEach()), explain.HideSecrets)
	for _, test := range []struct{ query, want string }{
		{"maxPods", "kubelet maxPods"},
		{".spec.kubeletConfig.maxPods", "kubelet maxPods"},
		{"maxPod", ""},
		{"evictionHard", eviction},
		{"kubeletConfig", eviction + ", kubelet maxPods"},
		{rendered.KubeletDir, eviction + ", kubelet maxPods"},
		{"containerRuntimeConfig.logLevel", "runtime logLevel"},
		{"runtime", "runtime logLevel"},
		{"s.example", "mirror s.example/team"},
		{"s", ""},
		{"/etc//a/", "file /etc/a"},
		{"a", "unit a.service"},
		{"/etc/systemd/system/a.service.d", "unit a.service"},
		{"quiet", "kernel arguments"},
		{"core", "user core"},
		{"fips", "fips"},
	} {
		var items []string
		for _, entry := range explain.Select(entries, test.query) {
			items = append(items, entry.Item.String())
		}
		if got := strings.Join(slices.Compact(items), ", "); got != test.want {
			t.Errorf("%q selects %q, want %q", test.query, got, test.want)
		}
	}
	if got := explain.Suggest(entries, "maxPod"); got != "maxPods" {
		t.Errorf("the suggestion for maxPod is %q", got)
	}
}

func TestKeysOfConfigCRsComeFirst(t *testing.T) {
	var order []render.SettingKind
	for _, entry := range explain.Entries(worker(t, oneOfEach()), explain.HideSecrets) {
		order = append(order, entry.Kind)
	}
	const want = "[kubelet runtime mirror file directory link unit kernelArgument user group onChange spec]"
	if got := fmt.Sprint(slices.Compact(order)); got != want {
		t.Errorf("got %s", got)
	}
}

// A plan looks up who is behind a difference by its item, so the two must agree.
func TestEntriesAndItemsOfAgree(t *testing.T) {
	pool := worker(t, oneOfEach())
	items := explain.ItemsOf(pool.Config)
	explained := map[explain.Item]bool{}
	for _, entry := range explain.Entries(pool, explain.ShowSecrets) {
		item := entry.Item
		if entry.File != "" {
			item = explain.Item{Kind: render.KindFile, Name: entry.File}
		}
		explained[item] = true
		parts, found := items[explain.Setting{Item: item}]
		if !found {
			t.Errorf("%s is no item of the config", item)
		}
		if entry.Part != "" && explain.Show(parts[entry.Part]).String() != entry.Value.String() {
			t.Errorf("%s is %v in the config, and explained as %s", entry.Setting, parts[entry.Part], entry.Value)
		}
	}
	for setting := range items {
		if !explained[setting.Item] {
			t.Errorf("%s is not explained", setting)
		}
	}
}

func TestShiftsAndBlame(t *testing.T) {
	a, b, same := kubelet("a", "maxPods: 1"), kubelet("b", "maxPods: 2"), kubelet("same", "maxPods: 1")
	for _, test := range []struct {
		name           string
		before, after  objects
		shifts, blamed string
	}{
		{"overridden", objects{a}, objects{a, b}, "a loses to b", "[KubeletConfig/b]"},
		{"comes back", objects{a, b}, objects{a}, "a is back", "[KubeletConfig/a]"},
		{"the same value", objects{a}, objects{a, same}, "", "[]"},
		{"removed", objects{a}, nil, "", "[KubeletConfig/a]"},
	} {
		before := explain.Entries(worker(t, test.before), explain.HideSecrets)
		after := explain.Entries(worker(t, test.after), explain.HideSecrets)
		shifts := ""
		for _, shift := range explain.Shifts(before, after) {
			if shift.By.Name == "" {
				shifts += shift.Object.Name + " is back"
			} else {
				shifts += shift.Object.Name + " loses to " + shift.By.Name
			}
		}
		blamed := fmt.Sprint(explain.Blame(before, after)[explain.Item{Kind: "kubelet", Name: "maxPods"}])
		if shifts != test.shifts || blamed != test.blamed {
			t.Errorf("%s: got %q and %s, want %q and %s", test.name, shifts, blamed, test.shifts, test.blamed)
		}
	}
}

func TestAFileOfMirrorsIsBlamedOnTheSetThatChanged(t *testing.T) {
	a := harness.DigestMirrors("a", "s.example m.example")
	b := harness.DigestMirrors("b", "t.example m.example")
	before := explain.Entries(worker(t, objects{a}), explain.HideSecrets)
	after := explain.Entries(worker(t, objects{a, b}), explain.HideSecrets)
	item := explain.Item{Kind: render.KindFile, Name: "/etc/containers/registries.conf.d/90-laminate.conf"}
	if got := fmt.Sprint(explain.Blame(before, after)[item]); got != "[ImageDigestMirrorSet/b]" {
		t.Errorf("got %s", got)
	}
}
