package render

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/pkg/config/rendered"
)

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
		{
			file + ".mode: must be a whole number, not a string; remove the quotes",
			[]string{files("{path: /a, mode: '420'}")},
		},
		{
			file + ".contents.source: only data: URLs",
			[]string{files("{path: /a, contents: {source: 'https://example.com/SECRET'}}")},
		},
		{
			file + ".contents.source: illegal base64",
			[]string{files("{path: /a, contents: {source: 'data:;base64,SECRET!'}}")},
		},
		{
			file + ".contents.source: a % in a data: URL",
			[]string{files("{path: /a, contents: {source: 'data:,SECRET%'}}")},
		},
		{
			file + ".contents.source: compression is gzip, but",
			[]string{files("{path: /a, contents: {compression: gzip, source: 'data:,SECRET'}}")},
		},
		{
			file + ".contents.source: the files of one config may hold at most 16 MiB",
			[]string{withContents(gzipped(make([]byte, rendered.MaxContents+1)))},
		},
		{
			file + ".contents.verification.hash: does not match",
			[]string{withContents(withHash("{inline: SECRET}", ""))},
		},
		{
			file + ".contents.inline: set either",
			[]string{files("{path: /a, contents: {inline: SECRET, source: 'data:,'}}")},
		},
		{
			file + ".contents.source: a data: URL must start like",
			[]string{files("{path: /a, contents: {source: 'data:base64,SECRET=='}}")},
		},
		{
			file + ".contents.source: a data: URL must start like",
			[]string{files("{path: /a, contents: {source: 'data:;base64;charset=utf-8,SECRET=='}}")},
		},
		{
			file + ".contents.source: a data: URL must start like",
			[]string{files("{path: /a, contents: {source: 'data:text/plain; base64,SECRET=='}}")},
		},
		{
			file + ".contents.httpHeaders: have no use",
			[]string{files("{path: /a, contents: {inline: a, httpHeaders: [{name: a, value: SECRET}]}}")},
		},
		{
			file + ".contents.verification.hash: does not match",
			[]string{withContents(withHash(gzipped(make([]byte, 1<<20)), ""))},
		},
		{
			"directories[0]: duplicate entry",
			[]string{config("2.2.0", "storage: {files: [{path: /a}], directories: [{path: /a}]}")},
		},
		{
			"directories[0].user: cannot set both",
			[]string{config("3.0.0", "storage: {directories: [{path: /a, user: {id: 1, name: a}}]}")},
		},
		{
			"links[0].path: path not absolute",
			[]string{config("3.0.0", "storage: {links: [{path: a, target: /b}]}")},
		},
		{
			"a hard link cannot point at /d",
			[]string{
				config("3.0.0", "storage: {directories: [{path: /d}], links: [{path: /l, target: ../d, hard: true}]}"),
			},
		},
		{"at its line 1, more text follows", []string{merged("/a", "a: 1\n...\nb: SECRET")}},
		{
			"at its line 2, the text is not UTF-8",
			[]string{
				files("{path: /a, contents: {source: 'data:,a:%201%0Ab:%20SECRET%E9'}}") + "mergeFiles: [/a]",
			},
		},
		{
			"it is larger than 1 MiB with its aliases",
			[]string{
				merged("/a", "a: &a "+strings.Repeat("x", 1<<10)+"\nb: ["+strings.Repeat("*a,", 1<<10)+"]"),
			},
		},
		{
			"at most 10000 values in 100 layers, and have 101 in 101",
			slices.Repeat([]string{config("3.0.0", "storage: {disks: [{device: /dev/a}]}")}, 101),
		},
		{
			"at most 10000 values in 100 layers, and have 10001 in 1",
			[]string{config("3.3.0", "kernelArguments: {shouldExist: ["+strings.Repeat("a,", 10001)+"]}")},
		},
		{file + ": is empty", []string{files("null")}},
		{"files[1]: duplicate entry", []string{files("{path: /a}", "{path: /a}")}},
		{
			"units[1]: duplicate entry",
			[]string{config("3.0.0", "systemd: {units: [{name: a.service}, {name: a.service}]}")},
		},
		{
			"dropins[1]: duplicate entry",
			[]string{
				config("3.0.0", "systemd: {units: [{name: a.service, dropins: [{name: a.conf}, {name: a.conf}]}]}"),
			},
		},
		{
			"dropins[0].name: invalid systemd drop-in extension",
			[]string{config("3.0.0", "systemd: {units: [{name: a.service, dropins: [{name: a}]}]}")},
		},
		{file + ".user: cannot set both id and name", []string{files("{path: /a, user: {id: 1, name: a}}")}},
		{
			file + ".append[0].compression: invalid compression",
			[]string{files("{path: /a, append: [{compression: xz, source: 'data:,'}]}")},
		},
		{
			file + ".contents.verification.hash: unrecognized hash",
			[]string{files("{path: /a, contents: {inline: a, verification: {hash: md5-0}}}")},
		},
		{
			"links[0]: duplicate entry",
			[]string{config("3.0.0", "storage: {files: [{path: /a}], links: [{path: /a, target: /b}]}")},
		},
		{"may not write /etc/kubernetes/kubelet.conf", []string{files("{path: /etc/kubernetes/kubelet.conf}")}},
		{"may not write /var/lib/kubelet/pki", []string{files("{path: /var/lib/kubelet/pki/kubelet.key}")}},
		{
			"may not write /var/lib/kubelet/",
			[]string{config("3.0.0", "storage: {links: [{path: /var/lib/kubelet, target: /mnt}]}")},
		},
		{
			`units[0].name: "../a.service" is not a unit name`,
			[]string{config("3.0.0", "systemd: {units: [{name: ../a.service}]}")},
		},
		{
			"units[0].contents: invalid unit content",
			[]string{config("3.0.0", `systemd: {units: [{name: a.service, contents: "[Unit] SECRET\n"}]}`)},
		},
		{
			"networkd.units: are not supported",
			[]string{config("2.2.0", "networkd: {units: [{name: a.network}]}")},
		},
		{
			file + ".filesystem: must be root",
			[]string{config("2.2.0", "storage: {files: [{filesystem: oem, path: /a}]}")},
		},
		{"spec.kernelArguments[0]: has an unclosed quote", []string{`kernelArguments: ['a="b']`}},
		{
			"actions[0].restart.serviceName: must be a unit name",
			[]string{"onChange: [{path: /a, actions: [{type: Restart}]}]"},
		},
		{
			"None must be the rule's only action",
			[]string{"onChange: [{path: /a, actions: [{type: None}, {type: Drain}]}]"},
		},
		{"spec.mergeFiles[0]: this layer has no file", []string{"mergeFiles: [/a]"}},
		{"it holds more than one document", []string{merged("/a", "a: 1\n---\nb: SECRET")}},
		{"it is neither YAML nor JSON", []string{merged("/a", "a: *SECRET")}},
		{"a number that is too large", []string{merged("/a", "a: 18446744073709551615")}},
		{
			"it nests more than 64",
			[]string{merged("/a", strings.Repeat(`{"a":`, 65)+"1"+strings.Repeat("}", 65))},
		},
		{
			"l1: spec.config.storage.files[0]: cannot merge into /a as MachineConfig/l0 wrote it",
			[]string{files("{path: /a, contents: {inline: SECRET}}"), merged("/a", "a: 1")},
		},
		{
			"/a/b lies beneath /a, which MachineConfig/l1 makes a link",
			[]string{files("{path: /a/b}"), config("3.0.0", "storage: {links: [{path: /a, target: /c}]}")},
		},
		{
			"is in the way of the unit a.service from MachineConfig/l1",
			[]string{
				files("{path: /etc/systemd/system/a.service}"),
				config("3.0.0", "systemd: {units: [{name: a.service, contents: '[Unit]'}]}"),
			},
		},
		{
			"(MachineConfig/l0 sets imageGCLowThresholdPercent, MachineConfig/l1 sets imageGCHighThresholdPercent)",
			[]string{
				merged(rendered.KubeletFile, "imageGCLowThresholdPercent: 70"),
				merged(rendered.KubeletFile, "imageGCHighThresholdPercent: 60"),
			},
		},
		{
			"the 1500000 bytes that the API server can store; the largest layers are l1 (683 KiB), l2 (683 KiB), l0",
			[]string{files("{path: /a}"), large("/b"), large("/c")},
		},
		{
			"at most 64 MiB together once decompressed; the largest layers are l0",
			slices.Repeat([]string{half("/a")}, 8),
		},
		{"it is larger than 1 MiB", []string{merged("/a", "a: "+strings.Repeat("x", 1<<20))}},
		{
			"16 MiB once decompressed; ship large files in an image; the largest layers are l0",
			[]string{half("/a"), half("/b")},
		},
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
	for _, test := range []struct{ want, layer string }{
		{
			"files[0].content: unknown key, which has no effect; did you mean contents?",
			files("{path: /a, content: {source: 'data:,x'}}"),
		},
		{
			"links[0]: user/group ignored for hard link",
			config("3.0.0", "storage: {links: [{path: /l, target: /a, hard: true, user: {id: 1}}]}"),
		},
		{
			`units[1]: template unit "a@.service" for "a@1.service" doesn't have Install section`,
			config("3.0.0", `systemd: {units: [
				{name: a@.service, contents: '[Unit]'},
				{name: a@1.service, enabled: true}]}`),
		},
		{"storage.luks: unknown key", config("3.0.0", "storage: {luks: [{name: newer}]}")},
		{"unless the node's own kubelet config", merged(rendered.KubeletFile, "cpuManagerPolicy: static")},
	} {
		if got := mustMerge(t, test.layer).Findings.String(); !strings.Contains(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestALayerKeepsItsFirstFindings(t *testing.T) {
	misspelt := slices.Repeat([]string{"{path: /a, typo: 1}"}, 2)
	repeated := slices.Repeat([]string{"{path: /a}"}, 1500)
	found := merge(t, files(slices.Concat(misspelt, repeated)...)).Findings
	if len(found.Errors()) != maxFindings || found.Warnings().String() != "MachineConfig/l0: has 503 more problems" {
		t.Errorf("got %d errors and %s", len(found.Errors()), found.Warnings())
	}
}

func TestProvisioningValuesAreCountedOnceEach(t *testing.T) {
	for keys, want := range map[string]int{
		"storage: {files: [{path: /a}], disks: []}":                  0,
		"kernelArguments: {shouldExist: [a, b]}":                     2,
		"kernelArguments: {shouldExist: ['console=ttyS0,115200']}":   1,
		"storage: {disks: [{device: /dev/a, wipeTable: false}]}":     2,
		"storage: {disks: [{device: /dev/a, partitions: [{}, {}]}]}": 3,
	} {
		if got := merge(t, config("3.3.0", keys)).Layers[0].provisioning; got != want {
			t.Errorf("%s: got %d values, want %d", keys, got, want)
		}
	}
}
