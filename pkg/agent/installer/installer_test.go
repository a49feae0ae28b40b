package installer

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/templates"
)

var (
	one    = Release{[]byte("one"), []byte("unit one")}
	two    = Release{[]byte("two"), []byte("unit two")}
	broken = Release{[]byte("broken"), []byte("unit three")}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newHost is a host on which the broken release is never healthy.
func newHost(t *testing.T) Host {
	d, err := disk.Open(t.TempDir())
	check(t, err)
	t.Cleanup(func() { d.Close() })
	check(t, d.Put(system.FailFile, []byte(templates.AgentUnitName+" "+templates.AgentPath+" broken")))
	return Host{d, system.Simulated{Disk: d}}
}

func (h Host) expectOnly(t *testing.T, want Release) {
	t.Helper()
	got, err := h.load(active)
	check(t, err)
	if !got.equal(want) {
		t.Errorf("the host has %s, want %s", got, want)
	}
	if names, _ := h.Disk.List(filepath.Dir(templates.AgentPath)); len(names) != 1 {
		t.Errorf("beside the program there are %v", names)
	}
}

func (h Host) actions() string {
	log, _ := os.ReadFile(h.Disk.Outside(system.ActionsFile))
	return string(log)
}

func (h Host) files(t *testing.T) (names []string) {
	check(t, fs.WalkDir(os.DirFS(h.Disk.Outside("/")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func TestInstallRestartsOnlyTheAgentAndOnlyForAChange(t *testing.T) {
	h := newHost(t)
	for _, release := range []Release{one, one, two, two} {
		check(t, h.Install(t.Context(), release))
		h.expectOnly(t, release)
	}
	if want := strings.Repeat("daemon-reload\nrestart laminate-agent.service\n", 2); h.actions() != want {
		t.Errorf("did %q, want %q", h.actions(), want)
	}
	if link, _ := h.read(enableLink); link.Target != active.unit {
		t.Errorf("the unit is not enabled: %+v", link)
	}
	if program, _ := h.read(active.program); program.Mode != 0o755 {
		t.Errorf("the program has mode %o", program.Mode)
	}
}

func TestTheUnitRunsTheInstalledProgram(t *testing.T) {
	if !strings.Contains(templates.AgentUnit, "\nExecStart="+templates.AgentPath+"\n") {
		t.Errorf("the unit does not run %s", templates.AgentPath)
	}
}

func TestAnAgentThatDoesNotStartGivesWay(t *testing.T) {
	h := newHost(t)
	check(t, h.Install(t.Context(), one))
	for range 2 {
		err := h.Install(t.Context(), broken)
		if err == nil || !strings.Contains(err.Error(), "the previous one runs again") {
			t.Errorf("got %v", err)
		}
		h.expectOnly(t, one)
	}
	check(t, h.Install(t.Context(), two))
	h.expectOnly(t, two)
}

// dying ends its process, as a power cut would, ahead of its nth call.
type dying struct {
	system.Simulated
	calls *int
}

func (d dying) tick() {
	*d.calls--
	if *d.calls == 0 {
		panic(d)
	}
}

func (d dying) Do(ctx context.Context, action actions.Action) error {
	d.tick()
	return d.Simulated.Do(ctx, action)
}

func (d dying) Relabel(context.Context, []string) error { d.tick(); return nil }

func (d dying) AwaitHealthy(ctx context.Context, services []system.Service) error {
	d.tick()
	return d.Simulated.AwaitHealthy(ctx, services)
}

func TestAnInterruptedUpgradeKeepsTheLastGoodAgent(t *testing.T) {
	for _, c := range []struct{ first, second, want Release }{
		{broken, broken, one},
		{two, broken, one},
		{broken, two, two},
		{two, two, two},
		{two, one, one},
	} {
		for n := 1; ; n++ {
			h, calls := newHost(t), n
			check(t, h.Install(t.Context(), one))
			func() {
				defer func() { _ = recover() }()
				_ = Host{h.Disk, dying{system.Simulated{Disk: h.Disk}, &calls}}.Install(t.Context(), c.first)
			}()
			if calls > 0 {
				break
			}
			if err := h.Install(t.Context(), c.second); (err == nil) != c.second.equal(c.want) {
				t.Errorf("%s cut at call %d, then %s: %v", c.first.Program, n, c.second.Program, err)
			}
			h.expectOnly(t, c.want)
		}
	}
}

func TestLinksAreFollowedWithinTheRoot(t *testing.T) {
	h := newHost(t)
	check(t, os.Symlink("/var/opt", h.Disk.Outside("/opt")))
	check(t, h.Install(t.Context(), one))
	if !slices.Contains(h.files(t), "var"+templates.AgentPath) {
		t.Errorf("the host has %v", h.files(t))
	}
}

func TestAMaskedAgentStaysMasked(t *testing.T) {
	h := newHost(t)
	mask := disk.Entry{Kind: disk.Link, Target: os.DevNull, UID: os.Geteuid(), GID: os.Getegid()}
	check(t, h.Disk.Write(active.unit, mask))
	if err := h.Install(t.Context(), one); err == nil || !strings.Contains(err.Error(), "masked") || h.actions() != "" {
		t.Errorf("got %v after %q", err, h.actions())
	}
}

func TestUninstall(t *testing.T) {
	configured := store.State{Current: "rendered-worker-" + strings.Repeat("a", 32)}
	for name, c := range map[string]struct {
		state   store.State
		edit    bool
		config  Leftovers
		refusal string
		kept    bool
	}{
		"a restored host":       {state: store.State{Current: "rendered-worker-" + new(rendered.Config).Hash()}},
		"a configured host":     {state: configured, refusal: "--keep-config"},
		"a config that is kept": {state: configured, config: KeepConfig, kept: true},
		"an overwritten edit":   {edit: true, kept: true},
		"an update in progress": {
			state:   store.State{Update: &store.Update{Steps: []store.Step{{Action: actions.Action{Type: "Verify"}}}}},
			config:  KeepConfig,
			refusal: "in the middle",
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			saved := store.Store{Disk: h.Disk}
			check(t, errors.Join(h.Install(t.Context(), one), saved.Save(c.state)))
			if c.edit {
				_, err := saved.KeepEdit("/etc/motd", disk.Entry{}.WithData([]byte("mine")))
				check(t, err)
			}
			before := h.actions()
			err := h.Uninstall(t.Context(), c.config)
			if c.refusal != "" {
				h.expectOnly(t, one)
				if err == nil || !strings.Contains(err.Error(), c.refusal) || h.actions() != before {
					t.Fatalf("got %v after %q", err, h.actions())
				}
				return
			}
			check(t, err)
			files := h.files(t)
			strays := slices.DeleteFunc(slices.Clone(files), func(name string) bool {
				return strings.HasPrefix(name, "var/lib/laminate-kept-")
			})
			if len(strays) > 0 || (len(files) > 0) != c.kept {
				t.Errorf("left %v", files)
			}
		})
	}
}
