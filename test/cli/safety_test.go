package cli

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/google/renameio/v2"
	"github.com/russross/blackfriday/v2"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

func manifests(t *testing.T, objects ...any) string {
	var text []byte
	for _, object := range objects {
		data, err := json.Marshal(object)
		harness.Must(t, err)
		text = append(append(text, data...), '\n')
	}
	path := filepath.Join(t.TempDir(), "objects.json")
	harness.Must(t, renameio.WriteFile(path, text, 0o644))
	return path
}

func layer(name, sections string, mergeFiles ...string) *v1.MachineConfig {
	object := harness.Layer(name, v1.WorkerPool, "ignition: {version: 3.5.0}\n"+sections)
	object.Spec.MergeFiles = mergeFiles
	return object
}

func file(path, contents string) string {
	encoded := base64.StdEncoding.EncodeToString([]byte(contents))
	return fmt.Sprintf(`storage: {files: [{path: %q, contents: {source: "data:;base64,%s"}}]}`, path, encoded)
}

// everyOutput returns what each command and format shows of a change, and of its way back.
func everyOutput(t *testing.T, before, after string, flags ...string) map[string]string {
	outputs := map[string]string{}
	for _, line := range []string{
		"plan --from A -f B",
		"plan --from B -f A",
		"plan --from A -f B -o markdown",
		"plan --from A -f B -o json",
		"plan --from A -f B -o yaml",
		"explain worker -f B",
		"explain worker / -f B",
		"explain worker -f B -o json",
		"explain worker -f B -o yaml",
	} {
		args := strings.Fields(line)
		for i, arg := range args {
			if path, isPath := map[string]string{"A": before, "B": after}[arg]; isPath {
				args[i] = path
			}
		}
		result := harness.Laminate(t, "", append(args, flags...)...)
		if result.ExitCode == 2 || strings.Contains(result.Stderr, "error") {
			t.Fatalf("%s: %s%s", line, result.Stdout, result.Stderr)
		}
		outputs[line] = result.Stdout + result.Stderr
	}
	return outputs
}

func TestSecretsAreHiddenInEveryFormat(t *testing.T) {
	private := layer("10",
		`storage: {files: [{path: /etc/a.json, mode: 0600, contents: {inline: '{"SECRET-key": "SECRET-1"}'}}]}`)
	for name, c := range map[string]struct{ before, after []any }{
		"a private file": {nil, []any{private}},
		"a file that becomes private": {
			[]any{layer("10", file("/etc/a.json", "SECRET-0"))}, []any{private},
		},
		"text that inherits a private mode": {
			[]any{private}, []any{private, layer("20", file("/etc/a.json", "SECRET-2"))},
		},
		"private text under a public file": {
			[]any{private},
			[]any{
				private,
				layer("20", `storage: {files: [{path: /etc/a.json, mode: 0644, contents: {inline: open}}]}`),
			},
		},
		"private text under a link": {
			[]any{private},
			[]any{private, layer("20", `storage: {links: [{path: /etc/a.json, target: /b}]}`)},
		},
		"merged keys": {
			[]any{private},
			[]any{
				private,
				layer("20", file("/etc/a.json", `{"SECRET-key": "SECRET-2", "SECRET-new": 1}`), "/etc/a.json"),
			},
		},
		"a file in a private directory": {nil, []any{
			layer("10", `storage: {directories: [{path: /srv, mode: 0700}]}`),
			layer("20", file("/srv/a/b", "SECRET")),
		}},
		"an append to the host's file": {nil, []any{
			layer("10", `storage: {files: [{path: /etc/shadow, append: [{inline: SECRET}]}]}`),
		}},
		"a private kubelet drop-in": {nil, []any{
			harness.KubeletConfig("a", v1.WorkerPool, "staticPodURLHeader: {token: [SECRET]}"),
			layer("zz", `storage: {files: [{path: /etc/kubernetes/kubelet.conf.d/90-laminate.conf, mode: 0600}]}`),
		}},
		"password hashes": {nil, []any{
			layer("10", `passwd: {users: [{name: core, passwordHash: SECRET}], `+
				`groups: [{name: g, passwordHash: SECRET}]}`),
		}},
		"a disk's key": {nil, []any{
			layer("10", `storage: {luks: [{name: d, device: /dev/sdb, keyFile: {source: "data:,SECRET"}}]}`),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			before, after := manifests(t, c.before...), manifests(t, c.after...)
			for line, output := range everyOutput(t, before, after) {
				if strings.Contains(output, "SECRET") {
					t.Errorf("%s shows a secret:\n%s", line, output)
				}
			}
			shown := harness.Laminate(t, "", "plan", "--from", before, "-f", after, "--show-secrets")
			if !strings.Contains(shown.Stdout, "SECRET") {
				t.Errorf("--show-secrets shows none:\n%s", shown.Stdout)
			}
		})
	}
}

const awkward = "a\x1b[2J\r\u009b31m\u202eb\u2066\u2028\x7f\a`\n" +
	"```\n````\n~~~\n</code></pre><img src=x>\n# [link](https://example.com) @someone\n"

func TestUsersTextStaysText(t *testing.T) {
	keys, err := json.Marshal(map[string]any{"staticPodURLHeader": map[string][]string{awkward: {awkward}}})
	harness.Must(t, err)
	kubelet := harness.KubeletConfig("a", v1.WorkerPool, "")
	kubelet.Spec.KubeletConfig = &runtime.RawExtension{Raw: keys}
	outputs := everyOutput(t, manifests(t), manifests(t, kubelet, layer("10", file("/etc/`a`<b>", awkward))))
	for line, output := range outputs {
		if i := strings.IndexFunc(output, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); i >= 0 {
			t.Errorf("%s has a control character: %q", line, output[i:])
		}
	}

	var fromJSON, fromYAML any
	harness.Must(t, json.Unmarshal([]byte(outputs["explain worker -f B -o json"]), &fromJSON))
	harness.Must(t, yaml.Unmarshal([]byte(outputs["explain worker -f B -o yaml"]), &fromYAML))
	if !reflect.DeepEqual(fromJSON, fromYAML) || !strings.Contains(fmt.Sprint(fromJSON), awkward) {
		t.Errorf("escaping changed the data:\n%q\n%q", fromJSON, fromYAML)
	}

	html := string(blackfriday.Run([]byte(outputs["plan --from A -f B -o markdown"])))
	prose := regexp.MustCompile(`(?s)<code.*?</code>`).ReplaceAllString(html, "")
	if !strings.Contains(html, "@someone") || regexp.MustCompile(`someone|img|link|<b>`).MatchString(prose) {
		t.Errorf("text got out of its code block:\n%s", html)
	}
}

func TestBinaryAndHugeFilesAreSummedUp(t *testing.T) {
	after := manifests(t,
		layer("10", file("/etc/binary", "\x00\xff")),
		layer("20", file("/etc/huge", strings.Repeat("a long line\n", 50_000))),
	)
	for line, output := range everyOutput(t, manifests(t), after) {
		summedUp := strings.Contains(output, "binary, 2 bytes") && strings.Contains(output, "text, 600000 bytes")
		if len(output) > 4000 || !summedUp {
			t.Errorf("%s gives %d bytes:\n%.4000s", line, len(output), output)
		}
	}
}

func TestALongPlanFitsAComment(t *testing.T) {
	var layers []any
	for i := range 20 {
		layers = append(layers, layer(fmt.Sprint(i), file(fmt.Sprint("/etc/f", i), strings.Repeat("a line\n", 1000))))
	}
	before, after := manifests(t), manifests(t, layers...)
	output := harness.Laminate(t, "", "plan", "--from", before, "-f", after, "-o", "markdown").Stdout
	if len(output) > 65_536 ||
		!strings.Contains(output, "left out") ||
		!strings.Contains(output, "/etc/f19") ||
		!strings.Contains(output, "drain, reboot") {
		t.Errorf("%d bytes:\n%.2000s", len(output), output)
	}
}
