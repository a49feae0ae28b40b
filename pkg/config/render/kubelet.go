package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/config/kinds/kubelet"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// checkKubelet judges the merged kubelet settings, naming every object involved.
// What the host's own config could put right is only a warning: the agent decides.
func (m *merger) checkKubelet() {
	e := m.entries[rendered.KubeletFile]
	if e == nil || e.kind != KindFile {
		return
	}
	if err := m.openDocument(e); err != nil {
		m.fail(e.layer, e.at, "the kubelet cannot read %s: %v", e.Path, err)
		return
	}
	for _, conflict := range kubelet.Conflicts(e.document.object()) {
		if conflict.Assumed && m.sizesReservations() && slices.Contains(conflict.Keys, "systemReserved.cpu") {
			continue
		}
		first := &Claim{Layer: e.layer}
		var setters []string
		for _, key := range conflict.Keys {
			if claim := e.document.find(key); claim != nil {
				if setters = append(setters, fmt.Sprintf("%s sets %s", claim.Layer.Source, key)); len(setters) == 1 {
					first = claim
				}
			}
		}
		if conflict.Assumed {
			conflict.Message += ", unless the node's own kubelet config provides for it"
		}
		if len(setters) > 1 {
			conflict.Message += " (" + strings.Join(setters, ", ") + ")"
		}
		m.findings.Errorf(first.Field(), "%s", conflict.Message)
		added := &m.findings[len(m.findings)-1]
		added.Object, added.Warning = first.Layer.Source, conflict.Assumed
	}
}

func (m *merger) sizesReservations() bool {
	e := m.entries[rendered.SizingFile]
	return e != nil && e.document != nil && e.document.object()[rendered.SizingKey] == true
}

// find returns the claim on a key of a kubelet.Conflict.
func (b *branch) find(key string) *Claim {
	top, entry, nested := strings.Cut(key, ".")
	found := b.children[top]
	if nested && found != nil {
		found = found.children[entry]
	}
	if found == nil {
		return nil
	}
	return found.claim
}
