package formats_test

import (
	"bytes"
	"fmt"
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
