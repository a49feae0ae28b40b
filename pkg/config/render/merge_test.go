package render

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_5"
)

func TestLayersMergeTo(t *testing.T) {
	hashed := withHash(gzipped([]byte("old")), "old")
	tests := map[string]struct {
		layers []string
		want   string
	}{
		"nothing": {nil, config("3.5.0", "")},
		"new contents drop the old compression and hash": {
			[]string{
				files("{path: /a, mode: 0600, contents: " + hashed + "}"),
				files("{path: /a, contents: {source: 'data:,new'}}"),
			},
			files("{path: /a, mode: 0600, contents: {inline: new}}"),
		},
		"a mode alone keeps compressed contents": {
			[]string{files("{path: /a, contents: " + hashed + "}"), files("{path: /a, mode: 0755}")},
			files("{path: /a, mode: 0755, contents: {inline: old}}"),
		},
		"an owner by name replaces one by id": {
			[]string{
				files("{path: /a, user: {id: 7}, group: {name: adm}}"),
				files("{path: /a, user: {name: core}}"),
			},
			files("{path: /a, user: {name: core}, group: {name: adm}}"),
		},
		"an empty name takes back an owner": {
			[]string{
				files("{path: /a, user: {name: core}, group: {id: 4}}"),
				files("{path: /a, user: {name: ''}, group: {name: ''}}"),
			},
			files("{path: /a, group: {id: 4}}"),
		},
		"spec 2 cleans paths, and may name its root": {
			[]string{config("2.2.0", `storage: {
				filesystems: [{name: root, path: /}],
				files: [{filesystem: root, path: /a//b}],
				directories: [{path: /d/}]}`)},
			config("3.0.0", "storage: {files: [{path: /a/b, contents: {inline: ''}}], directories: [{path: /d}]}"),
		},
		"a comma in a media type, and gzip of nothing": {
			[]string{
				files(
					`{path: /a, contents: {source: 'data:text/plain;a="b,c",d'}}`,
					"{path: /b, contents: {source: '', compression: gzip}}",
				),
			},
			files("{path: /a, contents: {inline: d}}", "{path: /b, contents: {inline: ''}}"),
		},
		"appends add up": {
			[]string{
				files("{path: /a, append: [{inline: x}]}"),
				files("{path: /a, contents: {inline: base}, append: [{inline: x}]}"),
			},
			files("{path: /a, contents: {inline: base}, append: [{inline: x}, {inline: x}]}"),
		},
		"another kind inherits nothing": {
			[]string{
				files("{path: /a, mode: 0600, user: {id: 7}}"),
				config("3.0.0", "storage: {directories: [{path: /a}]}"),
			},
			config("3.3.0", "storage: {directories: [{path: /a}]}"),
		},
		"a link that is replaced is not in the way": {
			[]string{
				config("3.0.0", "storage: {links: [{path: /a, target: /b}]}"),
				config("3.0.0", "storage: {directories: [{path: /a}], files: [{path: /a/f}]}"),
			},
			config("3.3.0", "storage: {directories: [{path: /a}], files: [{path: /a/f}]}"),
		},
		"kernel arguments keep order and repeats": {
			[]string{
				"kernelArguments: [hugepagesz=1G, hugepages=4]",
				"kernelArguments: [hugepagesz=2M, '', hugepages=4]",
			},
			"kernelArguments: [hugepagesz=1G, hugepages=4, hugepagesz=2M, hugepages=4]",
		},
		"default does not undo a kernel type": {
			[]string{
				"{kernelType: realtime, fips: true, osImageURL: a}",
				"{kernelType: default, osImageURL: b}",
				"{}",
			},
			"{kernelType: realtime, fips: true, osImageURL: b}",
		},
		"the later rule for a path wins": {
			[]string{
				"onChange: [{path: /b, actions: [{type: Reboot}]}, {path: /a, actions: [{type: Drain}]}]",
				"onChange: [{path: /b/, actions: [{type: None}]}]",
			},
			"onChange: [{path: /a, actions: [{type: Drain}]}, {path: /b, actions: [{type: None}]}]",
		},
		"keys merge at every level, lists are replaced, null removes": {
			[]string{
				files(`{path: /a.yaml, contents: {inline: "a: {b: 1, c: [1, 2], d: x}\r\n"}}`),
				merged("/a.yaml", "\ufeff---\n# note\na: {c: [3], d: null, e: false}\n---\n"),
			},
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
			[]string{files(`{path: /a, contents: {source: "data:;base64,aGVs\nbG8g d29y\r\nbGQ="}}`)},
			files("{path: /a, contents: {inline: hello world}}"),
		},
		"spec 2 with repeats": {
			[]string{config("2.2.0", `networkd: {},
				storage: {
					files: [
						{filesystem: root, path: /a, mode: 0600, contents: {source: 'data:,1'}},
						{filesystem: root, path: /a, contents: {source: 'data:,2'}},
						{filesystem: root, path: /b, append: true, contents: {source: 'data:,3'}},
						{path: /empty}],
					links: [{filesystem: root, path: /l, target: /a}],
					directories: [{filesystem: root, path: /d, mode: 0700}]},
				systemd: {units: [
					{name: a.service, enable: true, dropins: [{name: 1.conf, contents: '[Unit]'}]},
					{name: a.service, dropins: [{name: 2.conf, contents: '[Unit]'}]}]},
				passwd: {users: [
					{name: core, sshAuthorizedKeys: [k, k]},
					{name: core, sshAuthorizedKeys: [k]}]}`)},
			config("3.0.0", `
				storage: {
					files: [
						{path: /a, contents: {inline: '2'}},
						{path: /b, append: [{inline: '3'}]},
						{path: /empty, contents: {inline: ''}}],
					links: [{path: /l, target: /a}],
					directories: [{path: /d, mode: 0700}]},
				systemd: {units: [{
					name: a.service,
					enabled: true,
					dropins: [{name: 1.conf, contents: '[Unit]'}, {name: 2.conf, contents: '[Unit]'}]}]},
				passwd: {users: [{name: core, sshAuthorizedKeys: [k]}]}`),
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			got, want := mustMerge(t, test.layers...), mustMerge(t, test.want)
			if !reflect.DeepEqual(got.Spec, want.Spec) || got.Hash != want.Hash {
				t.Errorf("got  %s %v\nwant %s %v",
					got.Spec.Config.Raw, got.Spec.KernelArguments,
					want.Spec.Config.Raw, want.Spec.KernelArguments)
			}
			if _, report, err := v3_5.Parse(got.Spec.Config.Raw); err != nil {
				t.Errorf("Ignition refuses the result: %v: %s", err, report)
			}
		})
	}
}

func TestWorkerLayersGoBeneath(t *testing.T) {
	layers := []Layer{
		{Name: "99-b", Role: "infra"},
		{Name: "00-infra", Role: "infra"},
		{Name: "99-worker", Role: "worker"},
		{Name: "100-a"},
	}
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
	result := mustMerge(t,
		merged("/a", "{k: 1, m: {x: 1}, own: 1}"),
		merged("/a", "{k: 2, m: 0}"),
		merged("/a", "k: 3"),
	)
	var got []string
	for _, claim := range result.Claims {
		winner := "wins"
		if claim.Winner != nil {
			winner = "loses to " + claim.Winner.Layer.Name
		}
		got = append(got, fmt.Sprint(claim.Layer.Name, " ", claim.Part, " ", winner))
	}
	want := []string{
		"l0 k loses to l2", "l0 m.x loses to l1", "l0 own wins",
		"l1 k loses to l2", "l1 m wins",
		"l2 k wins",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// These hashes are in the names of stored objects and on nodes. They never change.
func TestHashesAreFrozen(t *testing.T) {
	everything := config("3.5.0", `storage: {
			files: [
				{path: /a, mode: 0600, user: {name: core}, group: {id: 4},
					contents: {inline: "<é>\n"}, append: [{inline: b}]},
				{path: /b, overwrite: false, contents: {inline: ''}}],
			directories: [{path: /d, mode: 01777}], links: [{path: /l, target: /a, hard: true}],
			disks: [{device: /dev/sdb, partitions: [{label: data, sizeMiB: 0}]}],
			filesystems: [{device: /dev/sdc, format: xfs}]},
		systemd: {units: [{name: a.service, enabled: false, mask: false,
			contents: "[Unit]\nDescription=<é>", dropins: [{name: a.conf, contents: '[Unit]'}]}]},
		passwd: {users: [{name: core, passwordHash: x, sshAuthorizedKeys: [k2, k1]}], groups: [{name: g, gid: 9}]},
		kernelArguments: {shouldExist: [quiet]}`) + `
kernelArguments: [b, a, b]
extensions: [usbguard]
kernelType: realtime
fips: true
osImageURL: example.com/os
baseOSExtensionsContainerImage: example.com/extensions
onChange: [{unit: a.service, actions: [{type: DaemonReload}, {type: Restart, restart: {serviceName: a.service}}]}]`
	const keys = "{b: [1, 2.5, 'no'], a: {c: <é>}}"
	for want, layers := range map[string][]string{
		"4fc1cf68fd8cdb8ff7b2e032d1b7bbbb": nil,
		"fc27070dd7d897d3a507c7c16beec88c": {everything},
		"f9453f94f07cdaad0fbbdfdd0736d725": {merged("/a.yaml", keys), merged("/a.json", keys)},
	} {
		if got := mustMerge(t, layers...).Hash; got != want {
			t.Errorf("the hash %s has become %s", want, got)
		}
	}
}
