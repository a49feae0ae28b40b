package render

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/coreos/ignition/v2/config/v3_5"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

func TestLayersMergeTo(t *testing.T) {
	hashed := strings.Replace(gzipped([]byte("old")), "}", fmt.Sprintf(", verification: {hash: sha256-%x}}", sha256.Sum256([]byte("old"))), 1)
	tests := map[string]struct {
		layers []string
		want   string
	}{
		"nothing": {nil, config("3.5.0", "")},
		"new contents drop the old compression and hash": {
			[]string{files("{path: /a, mode: 0600, contents: " + hashed + "}"), files("{path: /a, contents: {source: 'data:,new'}}")},
			files("{path: /a, mode: 0600, contents: {inline: new}}"),
		},
		"a mode alone keeps compressed contents": {
			[]string{files("{path: /a, contents: " + hashed + "}"), files("{path: /a, mode: 0755}")},
			files("{path: /a, mode: 0755, contents: {inline: old}}"),
		},
		"an owner by name replaces one by id": {
			[]string{files("{path: /a, user: {id: 7}, group: {name: adm}}"), files("{path: /a, user: {name: core}}")},
			files("{path: /a, user: {name: core}, group: {name: adm}}"),
		},
		"an empty name takes back an owner": {
			[]string{files("{path: /a, user: {name: core}, group: {id: 4}}"), files("{path: /a, user: {name: ''}, group: {name: ''}}")},
			files("{path: /a, group: {id: 4}}"),
		},
		"spec 2 cleans paths, and may name its root": {
			[]string{config("2.2.0", "storage: {filesystems: [{name: root, path: /}], files: [{filesystem: root, path: /a//b}], directories: [{path: /d/}]}")},
			config("3.0.0", "storage: {files: [{path: /a/b, contents: {inline: ''}}], directories: [{path: /d}]}"),
		},
		"a comma in a media type, and gzip of nothing": {
			[]string{files(`{path: /a, contents: {source: 'data:text/plain;a="b,c",d'}}`, "{path: /b, contents: {source: '', compression: gzip}}")},
			files("{path: /a, contents: {inline: d}}", "{path: /b, contents: {inline: ''}}"),
		},
		"appends add up": {
			[]string{files("{path: /a, append: [{inline: x}]}"), files("{path: /a, contents: {inline: base}, append: [{inline: x}]}")},
			files("{path: /a, contents: {inline: base}, append: [{inline: x}, {inline: x}]}"),
		},
		"another kind inherits nothing": {
			[]string{files("{path: /a, mode: 0600, user: {id: 7}}"), config("3.0.0", "storage: {directories: [{path: /a}]}")},
			config("3.3.0", "storage: {directories: [{path: /a}]}"),
		},
		"a link that is replaced is not in the way": {
			[]string{config("3.0.0", "storage: {links: [{path: /a, target: /b}]}"), config("3.0.0", "storage: {directories: [{path: /a}], files: [{path: /a/f}]}")},
			config("3.3.0", "storage: {directories: [{path: /a}], files: [{path: /a/f}]}"),
		},
		"kernel arguments keep order and repeats": {
			[]string{"kernelArguments: [hugepagesz=1G, hugepages=4]", "kernelArguments: [hugepagesz=2M, '', hugepages=4]"},
			"kernelArguments: [hugepagesz=1G, hugepages=4, hugepagesz=2M, hugepages=4]",
		},
		"default does not undo a kernel type": {
			[]string{"{kernelType: realtime, fips: true, osImageURL: a}", "{kernelType: default, osImageURL: b}", "{}"},
			"{kernelType: realtime, fips: true, osImageURL: b}",
		},
		"the later rule for a path wins": {
			[]string{"onChange: [{path: /b, actions: [{type: Reboot}]}, {path: /a, actions: [{type: Drain}]}]", "onChange: [{path: /b/, actions: [{type: None}]}]"},
			"onChange: [{path: /a, actions: [{type: Drain}]}, {path: /b, actions: [{type: None}]}]",
		},
		"keys merge at every level, lists are replaced, null removes": {
			[]string{files(`{path: /a.yaml, contents: {inline: "a: {b: 1, c: [1, 2], d: x}\r\n"}}`), merged("/a.yaml", "\ufeff---\n# note\na: {c: [3], d: null, e: false}\n---\n")},
			files(`{path: /a.yaml, contents: {inline: "a:\n  b: 1\n  c:\n  - 3\n  e: false\n"}}`),
		},
		"a whole file replaces merged keys": {
			[]string{merged("/a", `{"a": 1}`), files("{path: /a, contents: {inline: plain}}")},
			files("{path: /a, contents: {inline: plain}}"),
		},
		"a key in the wrong case takes effect, as in Ignition": {
			[]string{files("{path: /a, Mode: 0600}")}, files("{path: /a, mode: 0600}"),
		},
		"wrapped base64": {
			[]string{files(`{path: /a, contents: {source: "data:;base64,aGVs\nbG8g d29y\r\nbGQ="}}`)}, files("{path: /a, contents: {inline: hello world}}"),
		},
		"spec 2 with repeats": {
			[]string{config("2.2.0", `networkd: {}, storage: {
				files: [{filesystem: root, path: /a, mode: 0600, contents: {source: 'data:,1'}}, {filesystem: root, path: /a, contents: {source: 'data:,2'}},
					{filesystem: root, path: /b, append: true, contents: {source: 'data:,3'}}, {path: /empty}],
				links: [{filesystem: root, path: /l, target: /a}], directories: [{filesystem: root, path: /d, mode: 0700}]},
				systemd: {units: [{name: a.service, enable: true, dropins: [{name: 1.conf, contents: '[Unit]'}]}, {name: a.service, dropins: [{name: 2.conf, contents: '[Unit]'}]}]},
				passwd: {users: [{name: core, sshAuthorizedKeys: [k, k]}, {name: core, sshAuthorizedKeys: [k]}]}`)},
			config("3.0.0", `storage: {
				files: [{path: /a, contents: {inline: '2'}}, {path: /b, append: [{inline: '3'}]}, {path: /empty, contents: {inline: ''}}],
				links: [{path: /l, target: /a}], directories: [{path: /d, mode: 0700}]},
				systemd: {units: [{name: a.service, enabled: true, dropins: [{name: 1.conf, contents: '[Unit]'}, {name: 2.conf, contents: '[Unit]'}]}]},
				passwd: {users: [{name: core, sshAuthorizedKeys: [k]}]}`),
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			got, want := mustMerge(t, test.layers...), mustMerge(t, test.want)
			if !reflect.DeepEqual(got.Spec, want.Spec) || got.Hash != want.Hash {
				t.Errorf("got  %s %v\nwant %s %v", got.Spec.Config.Raw, got.Spec.KernelArguments, want.Spec.Config.Raw, want.Spec.KernelArguments)
			}
			if _, report, err := v3_5.Parse(got.Spec.Config.Raw); err != nil {
				t.Errorf("Ignition refuses the result: %v: %s", err, report)
			}
		})
	}
}

func TestProblemsNameLayerFieldAndCause(t *testing.T) {
	noise := make([]byte, 700_000)
	_, _ = rand.Read(noise)
	large := func(path string) string {
		return files(fmt.Sprintf("{path: %s, contents: {source: %q}}", path, rendered.DataURL(noise)))
	}
	half := func(path string) string {
		return files("{path: " + path + ", contents: " + gzipped(make([]byte, rendered.MaxContents/2+1)) + "}")
	}
	const file = "MachineConfig/l0: spec.config.storage.files[0]"
	tests := []struct {
		want   string
		layers []string
	}{
		{"l0: spec.config.ignition.version: is missing", []string{"config: {}"}},
		{"3.6.0 is not a supported Ignition version", []string{config("3.6.0", "")}},
		{"3.2 is not a supported Ignition version", []string{config("3.2", "")}},
		{file + ".path: path not absolute", []string{files("{path: etc/a}")}},
		{file + `.path: "/a\nb" is not a usable path`, []string{files(`{path: "/a\nb"}`)}},
		{file + ".mode: 644 is read as a decimal number", []string{files("{path: /a, mode: 644}")}},
		{file + ".mode: must be a whole number, not a string; remove the quotes", []string{files("{path: /a, mode: '420'}")}},
		{file + ".contents.source: only data: URLs", []string{files("{path: /a, contents: {source: 'https://example.com/SECRET'}}")}},
		{file + ".contents.source: illegal base64", []string{files("{path: /a, contents: {source: 'data:;base64,SECRET!'}}")}},
		{file + ".contents.source: a % in a data: URL", []string{files("{path: /a, contents: {source: 'data:,SECRET%'}}")}},
		{file + ".contents.source: compression is gzip, but", []string{files("{path: /a, contents: {compression: gzip, source: 'data:,SECRET'}}")}},
		{file + ".contents.source: the files of one config may hold at most 16 MiB", []string{files("{path: /a, contents: " + gzipped(make([]byte, rendered.MaxContents+1)) + "}")}},
		{file + ".contents.verification.hash: does not match", []string{files(fmt.Sprintf("{path: /a, contents: {inline: SECRET, verification: {hash: sha256-%x}}}", sha256.Sum256(nil)))}},
		{file + ".contents.inline: set either", []string{files("{path: /a, contents: {inline: SECRET, source: 'data:,'}}")}},
		{file + ".contents.source: a data: URL must start like", []string{files("{path: /a, contents: {source: 'data:base64,SECRET=='}}")}},
		{file + ".contents.source: a data: URL must start like", []string{files("{path: /a, contents: {source: 'data:;base64;charset=utf-8,SECRET=='}}")}},
		{file + ".contents.source: a data: URL must start like", []string{files("{path: /a, contents: {source: 'data:text/plain; base64,SECRET=='}}")}},
		{file + ".contents.httpHeaders: have no use", []string{files("{path: /a, contents: {inline: a, httpHeaders: [{name: a, value: SECRET}]}}")}},
		{file + ".contents.verification.hash: does not match", []string{files("{path: /a, contents: " +
			strings.Replace(gzipped(make([]byte, 1<<20)), "}", fmt.Sprintf(", verification: {hash: sha256-%x}}}", sha256.Sum256(nil)), 1))}},
		{"directories[0]: duplicate entry", []string{config("2.2.0", "storage: {files: [{path: /a}], directories: [{path: /a}]}")}},
		{"directories[0].user: cannot set both", []string{config("3.0.0", "storage: {directories: [{path: /a, user: {id: 1, name: a}}]}")}},
		{"links[0].path: path not absolute", []string{config("3.0.0", "storage: {links: [{path: a, target: /b}]}")}},
		{"a hard link cannot point at /d", []string{config("3.0.0", "storage: {directories: [{path: /d}], links: [{path: /l, target: ../d, hard: true}]}")}},
		{"at its line 1, more text follows", []string{merged("/a", "a: 1\n...\nb: SECRET")}},
		{"at its line 2, the text is not UTF-8", []string{files("{path: /a, contents: {source: 'data:,a:%201%0Ab:%20SECRET%E9'}}") + "mergeFiles: [/a]"}},
		{"it is larger than 1 MiB with its aliases", []string{merged("/a", "a: &a "+strings.Repeat("x", 1<<10)+"\nb: ["+strings.Repeat("*a,", 1<<10)+"]")}},
		{"at most 10000 values in 100 layers, and have 101 in 101", slices.Repeat([]string{config("3.0.0", "storage: {disks: [{device: /dev/a}]}")}, 101)},
		{"at most 10000 values in 100 layers, and have 10001 in 1", []string{config("3.3.0", "kernelArguments: {shouldExist: ["+strings.Repeat("a,", 10001)+"]}")}},
		{file + ": is empty", []string{files("null")}},
		{"files[1]: duplicate entry", []string{files("{path: /a}", "{path: /a}")}},
		{"units[1]: duplicate entry", []string{config("3.0.0", "systemd: {units: [{name: a.service}, {name: a.service}]}")}},
		{"dropins[1]: duplicate entry", []string{config("3.0.0", "systemd: {units: [{name: a.service, dropins: [{name: a.conf}, {name: a.conf}]}]}")}},
		{"dropins[0].name: invalid systemd drop-in extension", []string{config("3.0.0", "systemd: {units: [{name: a.service, dropins: [{name: a}]}]}")}},
		{file + ".user: cannot set both id and name", []string{files("{path: /a, user: {id: 1, name: a}}")}},
		{file + ".append[0].compression: invalid compression", []string{files("{path: /a, append: [{compression: xz, source: 'data:,'}]}")}},
		{file + ".contents.verification.hash: unrecognized hash", []string{files("{path: /a, contents: {inline: a, verification: {hash: md5-0}}}")}},
		{"links[0]: duplicate entry", []string{config("3.0.0", "storage: {files: [{path: /a}], links: [{path: /a, target: /b}]}")}},
		{"may not write /etc/kubernetes/kubelet.conf", []string{files("{path: /etc/kubernetes/kubelet.conf}")}},
		{"may not write /var/lib/kubelet/pki", []string{files("{path: /var/lib/kubelet/pki/kubelet.key}")}},
		{"may not write /var/lib/kubelet/", []string{config("3.0.0", "storage: {links: [{path: /var/lib/kubelet, target: /mnt}]}")}},
		{`units[0].name: "../a.service" is not a unit name`, []string{config("3.0.0", "systemd: {units: [{name: ../a.service}]}")}},
		{"units[0].contents: invalid unit content", []string{config("3.0.0", `systemd: {units: [{name: a.service, contents: "[Unit] SECRET\n"}]}`)}},
		{"networkd.units: are not supported", []string{config("2.2.0", "networkd: {units: [{name: a.network}]}")}},
		{file + ".filesystem: must be root", []string{config("2.2.0", "storage: {files: [{filesystem: oem, path: /a}]}")}},
		{"spec.kernelArguments[0]: has an unclosed quote", []string{`kernelArguments: ['a="b']`}},
		{"actions[0].restart.serviceName: must be a unit name", []string{"onChange: [{path: /a, actions: [{type: Restart}]}]"}},
		{"None must be the rule's only action", []string{"onChange: [{path: /a, actions: [{type: None}, {type: Drain}]}]"}},
		{"spec.mergeFiles[0]: this layer has no file", []string{"mergeFiles: [/a]"}},
		{"it holds more than one document", []string{merged("/a", "a: 1\n---\nb: SECRET")}},
		{"it is neither YAML nor JSON", []string{merged("/a", "a: *SECRET")}},
		{"a number that is too large", []string{merged("/a", "a: 18446744073709551615")}},
		{"it nests more than 64", []string{merged("/a", strings.Repeat(`{"a":`, 65)+"1"+strings.Repeat("}", 65))}},
		{"l1: spec.config.storage.files[0]: cannot merge into /a as MachineConfig/l0 wrote it", []string{files("{path: /a, contents: {inline: SECRET}}"), merged("/a", "a: 1")}},
		{"/a/b lies beneath /a, which MachineConfig/l1 makes a link", []string{files("{path: /a/b}"), config("3.0.0", "storage: {links: [{path: /a, target: /c}]}")}},
		{"is in the way of the unit a.service from MachineConfig/l1", []string{files("{path: /etc/systemd/system/a.service}"), config("3.0.0", "systemd: {units: [{name: a.service, contents: '[Unit]'}]}")}},
		{"(MachineConfig/l0 sets imageGCLowThresholdPercent, MachineConfig/l1 sets imageGCHighThresholdPercent)",
			[]string{merged(rendered.KubeletFile, "imageGCLowThresholdPercent: 70"), merged(rendered.KubeletFile, "imageGCHighThresholdPercent: 60")}},
		{"the 1500000 bytes that the API server can store; the largest layers are l1 (683 KiB), l2 (683 KiB), l0", []string{files("{path: /a}"), large("/b"), large("/c")}},
		{"at most 64 MiB together once decompressed; the largest layers are l0", slices.Repeat([]string{half("/a")}, 8)},
		{"it is larger than 1 MiB", []string{merged("/a", "a: "+strings.Repeat("x", 1<<20))}},
		{"16 MiB once decompressed; ship large files in an image; the largest layers are l0", []string{half("/a"), half("/b")}},
	}
	for _, test := range tests {
		result := merge(t, test.layers...)
		if got := result.Findings.Errors().String(); !strings.Contains(got, test.want) || result.Config != nil {
			t.Errorf("got %q\nwant %q", got, test.want)
		} else if strings.Contains(got, "SECRET") {
			t.Errorf("contents leak into %q", got)
		}
	}
}

func TestWarningsStopNothing(t *testing.T) {
	for want, layer := range map[string]string{
		"files[0].content: unknown key, which has no effect; did you mean contents?":          files("{path: /a, content: {source: 'data:,x'}}"),
		"links[0]: user/group ignored for hard link":                                          config("3.0.0", "storage: {links: [{path: /l, target: /a, hard: true, user: {id: 1}}]}"),
		`units[1]: template unit "a@.service" for "a@1.service" doesn't have Install section`: config("3.0.0", "systemd: {units: [{name: a@.service, contents: '[Unit]'}, {name: a@1.service, enabled: true}]}"),
		"storage.luks: unknown key":                                                           config("3.0.0", "storage: {luks: [{name: newer}]}"),
		"unless the node's own kubelet config":                                                merged(rendered.KubeletFile, "cpuManagerPolicy: static"),
	} {
		if got := mustMerge(t, layer).Findings.String(); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhatOnlyFitsCompressedIsCompressed(t *testing.T) {
	text := []byte(strings.Repeat("one of many like lines\n", 200_000))
	result := mustMerge(t, files("{path: /a, contents: "+gzipped(text)+"}"))
	stored := &mcv1.MachineConfig{Spec: result.Spec}
	stored.Name = mcv1.RenderedName("worker", result.Hash)
	if opened, err := rendered.Open(stored); err != nil || !slices.Equal(opened.File("/a").Contents, text) {
		t.Fatalf("the contents did not survive: %v", err)
	}
}

func TestCompressedLayersStaySmallUntilMerged(t *testing.T) {
	text := make([]byte, 1<<20)
	layer := mustMerge(t, files("{path: /etc/a, contents: "+gzipped(text)+"}")).Layers[0]
	runtime.GC()
	if layer.files[0].Contents != nil || layer.packed.open.Value() != nil || !layer.Writes("/etc") {
		t.Error("the layer holds its decoded contents, or has lost its paths")
	}
	if again := Merge([]Layer{layer}); !slices.Equal(again.Config.File("/etc/a").Contents, text) {
		t.Error("the contents did not come back")
	}
}

func TestLayersPastThePoolLimitAreNotDecompressed(t *testing.T) {
	result := merge(t, slices.Repeat([]string{files("{path: /a, contents: " + gzipped(make([]byte, 1<<20)) + "}")}, 65)...)
	for _, layer := range result.Layers {
		if layer.packed.open != (weak.Pointer[Content]{}) || !result.Findings.Failed() {
			t.Fatalf("%s was opened, or the merge went ahead: %s", layer.Name, result.Findings)
		}
	}
}

func TestALayerKeepsItsFirstFindings(t *testing.T) {
	found := merge(t, files(append(slices.Repeat([]string{"{path: /a, typo: 1}"}, 2), slices.Repeat([]string{"{path: /a}"}, 1500)...)...)).Findings
	if len(found.Errors()) != maxFindings || found.Warnings().String() != "MachineConfig/l0: has 503 more problems" {
		t.Errorf("got %d errors and %s", len(found.Errors()), found.Warnings())
	}
}

func TestWorkerLayersGoBeneath(t *testing.T) {
	layers := []Layer{{Name: "99-b", Role: "infra"}, {Name: "00-infra", Role: "infra"}, {Name: "99-worker", Role: "worker"}, {Name: "100-a"}}
	Sort(layers)
	var got []string
	for _, layer := range layers {
		got = append(got, layer.Name)
	}
	if want := []string{"99-worker", "00-infra", "100-a", "99-b"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestClaimsNameTheFinalWinner(t *testing.T) {
	var got []string
	for _, claim := range mustMerge(t, merged("/a", "{k: 1, m: {x: 1}, own: 1}"), merged("/a", "{k: 2, m: 0}"), merged("/a", "k: 3")).Claims {
		winner := "wins"
		if claim.Winner != nil {
			winner = "loses to " + claim.Winner.Layer.Name
		}
		got = append(got, fmt.Sprint(claim.Layer.Name, " ", claim.Part, " ", winner))
	}
	want := []string{"l0 k loses to l2", "l0 m.x loses to l1", "l0 own wins", "l1 k loses to l2", "l1 m wins", "l2 k wins"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// These hashes are in the names of stored objects and on nodes. They never change.
func TestHashesAreFrozen(t *testing.T) {
	everything := config("3.5.0", `storage: {
			files: [{path: /a, mode: 0600, user: {name: core}, group: {id: 4}, contents: {inline: "<é>\n"}, append: [{inline: b}]}, {path: /b, overwrite: false, contents: {inline: ''}}],
			directories: [{path: /d, mode: 01777}], links: [{path: /l, target: /a, hard: true}],
			disks: [{device: /dev/sdb, partitions: [{label: data, sizeMiB: 0}]}], filesystems: [{device: /dev/sdc, format: xfs}]},
		systemd: {units: [{name: a.service, enabled: false, mask: false, contents: "[Unit]\nDescription=<é>", dropins: [{name: a.conf, contents: '[Unit]'}]}]},
		passwd: {users: [{name: core, passwordHash: x, sshAuthorizedKeys: [k2, k1]}], groups: [{name: g, gid: 9}]},
		kernelArguments: {shouldExist: [quiet]}`) + `
kernelArguments: [b, a, b]
extensions: [usbguard]
kernelType: realtime
fips: true
osImageURL: example.com/os
baseOSExtensionsContainerImage: example.com/extensions
onChange: [{unit: a.service, actions: [{type: DaemonReload}, {type: Restart, restart: {serviceName: a.service}}]}]`
	for want, layers := range map[string][]string{
		"4fc1cf68fd8cdb8ff7b2e032d1b7bbbb": nil,
		"fc27070dd7d897d3a507c7c16beec88c": {everything},
		"f9453f94f07cdaad0fbbdfdd0736d725": {merged("/a.yaml", "{b: [1, 2.5, 'no'], a: {c: <é>}}"), merged("/a.json", "{b: [1, 2.5, 'no'], a: {c: <é>}}")},
	} {
		if got := mustMerge(t, layers...).Hash; got != want {
			t.Errorf("the hash %s has become %s", want, got)
		}
	}
}
