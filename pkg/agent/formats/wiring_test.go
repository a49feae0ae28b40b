package formats_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/formats"
)

const (
	cri      = `plugins."io.containerd.grpc.v1.cri"`
	hostsDir = "/etc/containerd/certs.d"
)

var editor = formats.ContainerdEditor{DropInDir: "/etc/containerd/conf.d"}

var containerdFiles = []string{
	"",
	"# no line end",
	"\ufeffversion = 2\r\n[" + cri + "]\r\n",
	"version = 3\n[plugins.'io.containerd.cri.v1.images'.registry]\r\nconfig_path = '/a:/b'\r\n",
	"version = 2\r\nimports = [\"a.toml\"]\r\n[" + cri + ".registry] # own\r\n",
	"version = 2\nimports = []\n[" + cri + ".registry]\n  config_path = \"\"\n",
	"version = 2\n\"imports\" = [\n  'a', # [one]\n  \"\"\"b\"\"\",\n]\n[" + cri + ".registry.configs]\n",
	"version = 3\n[plugins.'io.containerd.cri.v1.images'.registry]\nconfig_path = '' # own",
	"version = 2\nroot = '''\nimports = []\n'''\n[debug]\nimports = 1\n[" + cri + ".registry]",
}

func wire(data []byte) ([]byte, error) {
	settings, err := formats.ParseTOML(data)
	if err != nil {
		return nil, err
	}
	if data, err = editor.AddImport(data); err != nil {
		return nil, err
	}
	return editor.SetHostsDir(data, settings.MigratedRegistryKey(), hostsDir)
}

func TestContainerdFilesAreWired(t *testing.T) {
	for _, text := range containerdFiles {
		wired, err := wire([]byte(text))
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		settings, _ := formats.ParseTOML(wired)
		imports := settings.Imports()
		registry := settings.Table(settings.MigratedRegistryKey()...)
		if imports[len(imports)-1] != editor.ImportGlob() || registry["config_path"] != hostsDir {
			t.Errorf("not wired:\n%s", wired)
		}
	}
}

func TestUnwireSparesWhatTheAdminBuiltOnIt(t *testing.T) {
	wired, err := wire([]byte("version = 2\nimports = ['a']\n"))
	if err != nil {
		t.Fatal(err)
	}
	edited := strings.Replace(string(wired), "\n]", "\n, 'b']", 1) + "own = 1\n"
	settings, _ := formats.ParseTOML(editor.Unwire([]byte(edited)))
	got := fmt.Sprint(settings.Imports(), settings.Table(settings.MigratedRegistryKey()...))
	if got != "[a b] map[own:1]" {
		t.Errorf("got %s", got)
	}
}

func TestUnwireAfterSavingWithCRLF(t *testing.T) {
	crlf := func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")) }
	for _, text := range containerdFiles {
		original := []byte(strings.ReplaceAll(text, "\r", ""))
		wired, err := wire(original)
		if got := editor.Unwire(crlf(wired)); err != nil || !bytes.Equal(got, crlf(original)) {
			t.Errorf("%q came back as %q: %v", crlf(original), got, err)
		}
	}
}

func FuzzContainerdEdits(f *testing.F) {
	odd := []string{"imports = 1", "imports = [[1], {a = 1}]", "plugins = {cri = {registry = {config_path = ''}}}"}
	for _, text := range append(odd, containerdFiles...) {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		original := editor.Unwire(data)
		wired, err := wire(data)
		if err != nil {
			return
		}
		if got := editor.Unwire(wired); !bytes.Equal(got, original) {
			t.Fatalf("%q came back as %q", original, got)
		}
		before, _ := formats.ParseTOML(data)
		after, _ := formats.ParseTOML(wired)
		kept := after.Leaves()
		for key, value := range before.Leaves() {
			if kept[key] != value && key != "imports" && !strings.HasSuffix(key, "config_path") {
				t.Fatalf("%s was lost from %q", key, data)
			}
		}
	})
}

func FuzzUnappend(f *testing.F) {
	f.Add([]byte("a\n"), []byte("a\n"))
	f.Add([]byte("a"), []byte("\nb\n"))
	f.Fuzz(func(t *testing.T, original, appended []byte) {
		if got := formats.Unappend(slices.Concat(original, appended), appended); !bytes.Equal(got, original) {
			t.Fatalf("%q came back as %q", original, got)
		}
	})
}

// FuzzUnappendAfterLaterLines has the host add lines before and after ours.
func FuzzUnappendAfterLaterLines(f *testing.F) {
	f.Add("own\r\n", "key", "later")
	f.Add("key", "key", "# key\n")
	f.Fuzz(func(t *testing.T, own, key, later string) {
		lines := func(text string) []string {
			found := strings.Split(text, "\n")
			for i := range found {
				found[i] = strings.TrimSpace(found[i])
			}
			return slices.Sorted(slices.Values(slices.DeleteFunc(found, func(line string) bool { return line == "" })))
		}
		appended := key + "\n"
		if own != "" && !strings.HasSuffix(own, "\n") {
			appended = "\n" + appended
		}
		got := string(formats.Unappend([]byte(own+appended+later), []byte(appended)))
		if !slices.Equal(lines(got), lines(own+"\n"+later)) {
			t.Fatalf("%q without %q is %q", own+appended+later, appended, got)
		}
	})
}

func TestUnappendAfterEdits(t *testing.T) {
	for _, c := range [][3]string{
		{"own\none\ntwo\nlater\n", "one\ntwo\n", "own\nlater\n"},
		{"two\nown\none", "one\ntwo\n", "own\n"},
		{"own\none\nlater\n", "\none\n", "own\nlater\n"},
		{"own\n#one\nlater\n", "one\n", "own\n#one\nlater\n"},
	} {
		if got := string(formats.Unappend([]byte(c[0]), []byte(c[1]))); got != c[2] {
			t.Errorf("%q without %q is %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestFlagsBecomeSettings(t *testing.T) {
	settings := formats.Settings{
		"featureGates": formats.Settings{"A": true},
		"evictionHard": formats.Settings{"a": "1"},
	}
	const command = "kubelet --feature-gates B=false --eviction-hard=b<2 --runonce --healthz-port=9 --v=4 --node-ip=a"
	formats.ApplyFlags(settings, strings.Fields(command))
	const want = "map[evictionHard:map[b:2 memory.available:0%] featureGates:map[A:true B:false] " +
		"healthzPort:9 logging:map[verbosity:4] runOnce:true] http://127.0.0.1:9/healthz"
	if got := fmt.Sprint(settings, " ", formats.HealthzURL(settings)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestRepeatedAndOddFlags(t *testing.T) {
	settings := formats.Settings{"kubeReserved": formats.Settings{"pid": "1"}}
	formats.ApplyFlags(settings, []string{
		"--kube-reserved=cpu=1", "--kube_reserved", " memory = 1Gi",
		"--cluster-dns=a", "--cluster-dns=b", "--feature-gates=A=True, B=0",
		"--pod-max-pids", "-1", "-v3", "--fail-swap-on=False",
		"--reserved-memory=0:memory=1Gi,hugepages-1Gi=2Gi;1:memory=2Gi",
	})
	const want = "map[clusterDNS:[a b] failSwapOn:false featureGates:map[A:true B:false] " +
		"kubeReserved:map[cpu:1 memory:1Gi] logging:map[verbosity:3] " +
		"podPidsLimit:-1 reservedMemory:[map[limits:map[hugepages-1Gi:2Gi memory:1Gi] numaNode:0] " +
		"map[limits:map[memory:2Gi] numaNode:1]]]"
	if got := fmt.Sprint(settings); got != want {
		t.Errorf("got %s", got)
	}
}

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
