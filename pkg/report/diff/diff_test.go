package diff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/pkg/report/diff"
	"github.com/laminate-project/laminate/pkg/report/explain"
)

func file(path, fields string) string {
	return fmt.Sprintf("config: {storage: {files: [{path: %s, %s}]}}", path, fields)
}

// specs come in families that differ in little, since that is what a diff may miss.
var specs = []string{
	file("/a", `contents: {inline: "x\n"}`),
	file("/a", `contents: {inline: x}`),
	file("/a", `contents: {inline: ""}`),
	file("/a", `mode: 0600`),
	file("/a", `user: {id: 1}`),
	file("/a", `user: {name: "1"}`),
	file("/a", `append: [{inline: xy}]`),
	file("/a", `append: [{inline: x}, {inline: "y"}]`),
	file(rendered.KubeletFile, `contents: {inline: "maxPods: 1"}`),
	file(rendered.KubeletFile, `contents: {inline: "maxPods:  1"}`),
	file(rendered.KubeletFile, `contents: {inline: "{maxPods: 2, evictionHard: {memory.available: 1Gi}}"}`),
	file(rendered.KubeletFile, `mode: 0600`),
	file(rendered.CRIODir+"/90-ctrcfg-logLevel", `contents: {inline: "[crio.runtime]\nlog_level = 'debug'"}`),
	`config: {storage: {directories: [{path: /d}]}}`,
	`config: {storage: {links: [{path: /d, target: /a}]}}`,
	`config: {systemd: {units: [{name: a.service}]}}`,
	`config: {systemd: {units: [{name: a.service, mask: true}]}}`,
	`config: {systemd: {units: [{name: a.service, dropins: [{name: a.conf}]}]}}`,
	`config: {systemd: {units: [{name: a.service, dropins: [{name: a.conf, contents: ""}]}]}}`,
	`config: {passwd: {users: [{name: core, sshAuthorizedKeys: [a]}]}}`,
	`config: {passwd: {users: [{name: core, passwordHash: a}]}}`,
	`config: {storage: {disks: [{device: /dev/sdb}]}}`,
	`kernelArguments: [a, b]`,
	`kernelArguments: [b, a]`,
	`kernelArguments: [a b]`,
	`fips: true`,
	`extensions: [a]`,
	`onChange: [{path: /a, actions: [{type: None}]}]`,
	`onChange: [{path: /a, actions: [{type: Drain}]}]`,
}

func merged(t interface{ Fatal(...any) }, picked []string) *rendered.Config {
	var layers []render.Layer
	for i, text := range picked {
		var spec mcv1.MachineConfigSpec
		text = strings.Replace(text, "config: {", "config: {ignition: {version: 3.5.0}, ", 1)
		if err := yaml.Unmarshal([]byte(text), &spec); err != nil {
			t.Fatal(err)
		}
		layers = append(layers, render.Layer{Name: fmt.Sprint(i), Content: render.Parse(spec)})
	}
	result := render.Merge(layers)
	if result.Config == nil {
		t.Fatal(result.Findings)
	}
	return result.Config
}

func TestTheChangesAccountForEveryDifferenceAndAction(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		picked := rapid.SliceOfN(rapid.SampledFrom(specs), 1, 4).Draw(t, "layers")
		last := len(picked) - 1
		neighbour := specs[(slices.Index(specs, picked[last])+rapid.IntRange(0, 2).Draw(t, "distance"))%len(specs)]
		from, to := merged(t, picked), merged(t, append(slices.Clone(picked[:last]), neighbour))
		changes := diff.Configs(from, to, explain.HideSecrets)
		// A node cannot tell how kernel arguments were split into entries.
		if same := from.Hash() == to.Hash(); same != (len(changes) == 0) && neighbour != `kernelArguments: [a b]` {
			t.Fatalf("the hashes are the same: %t, and the changes are %+v", same, changes)
		}
		var shown actions.Plan
		for _, change := range changes {
			shown.Actions = append(shown.Actions, change.Actions...)
		}
		if want := actions.Compute(from, to); shown.Disruption() != want.Disruption() {
			t.Fatalf("the changes need %v, and a node does %v", shown.Actions, want.Actions)
		}
	})
}

// Each feature that no agent applies costs a reboot, so some difference must say so.
func TestEveryFixedFeatureJoinsAnItem(t *testing.T) {
	asks := map[string][]string{
		"disks":                   {`config: {storage: {disks: [{device: /dev/sdb}]}}`},
		"extensions":              {`extensions: [a]`},
		"fips":                    {`fips: true`},
		"groups":                  {`config: {passwd: {groups: [{name: a}]}}`},
		"ignitionKernelArguments": {`config: {kernelArguments: {shouldExist: [a]}}`},
		"kernelType":              {`kernelType: realtime`},
		"osImageURL":              {`osImageURL: a`, `baseOSExtensionsContainerImage: a`},
		"users":                   {`config: {passwd: {users: [{name: core, shell: /bin/sh}]}}`},
	}
	for _, feature := range actions.FixedFeatures() {
		if len(asks[feature]) == 0 {
			t.Errorf("no spec asks for %s", feature)
		}
		for _, spec := range asks[feature] {
			changes := diff.Configs(merged(t, nil), merged(t, []string{spec}), explain.HideSecrets)
			if len(changes) != 1 || len(changes[0].Actions) == 0 {
				t.Errorf("%s gives %+v", spec, changes)
			}
		}
	}
}

func TestSecretsAreHiddenUnlessAskedFor(t *testing.T) {
	public := file("/a", `mode: 0644, contents: {inline: hunter2}`)
	private := file("/a", `mode: 0600, contents: {inline: hunter3}`)
	for name, test := range map[string]struct{ from, to string }{
		"a file becomes private": {public, private},
		"a file was private":     {private, public},
		"a password hash":        {to: `config: {passwd: {users: [{name: core, passwordHash: hunter2}]}}`},
		"provisioning data":      {to: `config: {storage: {disks: [{device: /dev/hunter2}]}}`},
	} {
		from, to := merged(t, []string{test.from}), merged(t, []string{test.to})
		for _, secrets := range []explain.Secrets{explain.HideSecrets, explain.ShowSecrets} {
			text, err := yaml.Marshal(diff.Configs(from, to, secrets))
			shown := strings.Contains(string(text), "hunter")
			if err != nil || shown != (secrets == explain.ShowSecrets) {
				t.Errorf("%s, showing secrets %t: %v\n%s", name, secrets, err, text)
			}
		}
	}
}
