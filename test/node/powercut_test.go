//go:build node

package node

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/templates"
	"github.com/laminate-project/laminate/test/harness"
)

const (
	bulkDir   = "/etc/bulk"
	bulkFiles = 1000
)

func TestPowerCut(t *testing.T) {
	b := begin(t)
	pods := harness.KubeletConfig("pods", pool, "maxPods: 42")
	files, contents := bulkLayer()
	middle := fmt.Sprintf("%s/%03d", bulkDir, bulkFiles/2)
	expectNew := func() {
		b.Helper()
		b.expectOutput("cat /etc/bash.bashrc /etc/issue "+bulkDir+"/*", strings.TrimSpace(contents))
		b.expectKubelet(42, defaultLogFiles)
	}

	previous := b.change(harness.Create, pods, files)
	b.cutPowerWhen("-e " + middle)
	if !b.finishesOrRollsBack(previous) {
		b.expectHostRestored()
		b.retry(previous)
	}
	expectNew()

	previous = b.change(harness.Delete, pods, files)
	b.cutPowerWhen("! -e " + middle)
	if !b.finishesOrRollsBack(previous) {
		expectNew()
		b.retry(previous)
	}
	b.expectKubelet(defaultMaxPods, defaultLogFiles)
}

// What a node reports as Done is on its disk, so nothing has to be done again.
func TestPowerCutAfterDone(t *testing.T) {
	b := begin(t)
	files, contents := bulkLayer()
	b.apply(files)
	b.cutPower()
	b.expectOutput("cat /etc/bash.bashrc /etc/issue "+bulkDir+"/*", strings.TrimSpace(contents))
	b.remove(files)
}

// bulkLayer replaces two of the host's files and adds many, so that there is a middle to cut the power in.
func bulkLayer() (layer *v1.MachineConfig, contents string) {
	paths := []string{"/etc/bash.bashrc", "/etc/issue"}
	for i := range bulkFiles {
		paths = append(paths, fmt.Sprintf("%s/%03d", bulkDir, i))
	}
	var files []string
	for _, path := range paths {
		text := "# " + path + "\n"
		files = append(files, fmt.Sprintf("{path: %s, contents: {inline: %q}}", path, text))
		contents += text
	}
	ignition := "{ignition: {version: 3.5.0}, storage: {files: [" + strings.Join(files, ",") + "]}}"
	layer = harness.Layer("50-bulk", pool, ignition)
	for _, path := range []string{paths[0], paths[1], bulkDir} {
		rule := v1.ChangeRule{Path: path, Actions: []v1.Action{{Type: v1.ActionNone}}}
		layer.Spec.OnChange = append(layer.Spec.OnChange, rule)
	}
	return layer, contents
}

// cutPowerWhen freezes the agent as soon as the shell test is true, checks that the update was halfway,
// and cuts the power.
func (b *bed) cutPowerWhen(test string) {
	b.Helper()
	b.run(fmt.Sprintf(`agent=$(systemctl show --value --property MainPID %s); %s; kill -STOP "$agent"`,
		templates.AgentUnitName, until(test)))
	present := len(strings.Fields(b.run("ls " + bulkDir)))
	if present == 0 || present == bulkFiles {
		b.Fatalf("missed the middle of the update: %d of %d files are there", present, bulkFiles)
	}
	b.step(fmt.Sprintf("cutting the power with %d of %d files in place", present, bulkFiles))
	b.cutPower()
}

// cutPower also shows that the cut loses what was not synced.
func (b *bed) cutPower() {
	b.Helper()
	b.run("echo unsynced >/var/tmp/canary")
	b.vm.CutPower(b)
	b.expectOutput("touch /var/tmp/canary; cat /var/tmp/canary; rm /var/tmp/canary", "")
	b.vm.AwaitReady(b)
	b.step("Ready again")
}

// finishesOrRollsBack waits for either outcome, and reports whether the update was finished.
func (b *bed) finishesOrRollsBack(previous string) (finished bool) {
	b.Helper()
	state, reason := b.awaitOutcome(previous)
	if state == v1.StateDone {
		b.awaitUpdated(previous)
		b.step("finished the update")
		return true
	}
	b.step("rolled back: " + reason)
	return false
}

func (b *bed) retry(previous string) {
	b.Helper()
	failed := v1.Attempt(b.vm.Node(b).Annotations)
	harness.Edit(b, pool, func(p *v1.MachineConfigPool) {
		metav1.SetMetaDataAnnotation(&p.ObjectMeta, v1.RetryAnnotation, failed)
	})
	b.eventually("the node is asked again", func() error {
		if v1.Attempt(b.vm.Node(b).Annotations) == failed {
			return fmt.Errorf("it is still on attempt %s", failed)
		}
		return nil
	})
	b.awaitUpdated(previous)
}
