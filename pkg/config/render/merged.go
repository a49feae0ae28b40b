package render

import (
	"fmt"
	"strings"

	"github.com/laminate-project/laminate/pkg/config/kinds"
	"github.com/laminate-project/laminate/pkg/config/kinds/descriptor"
)

// checkDocuments has each kind of config CR judge the merge of its documents.
func (m *merger) checkDocuments() {
	for _, kind := range kinds.All {
		for _, document := range kind.Documents {
			if document.CheckMerged != nil {
				m.checkDocument(document)
			}
		}
	}
}

func (m *merger) checkDocument(document descriptor.Document) {
	e := m.entries[document.Path]
	if e == nil || e.kind != KindFile {
		return
	}
	if err := m.openDocument(e); err != nil {
		m.fail(e.layer, e.at, "%s cannot read %s: %v", document.Reader, e.Path, err)
		return
	}
	for _, problem := range document.CheckMerged(m.mergedKeys) {
		m.reportProblem(e, problem)
	}
}

// mergedKeys is a descriptor.Merged.
func (m *merger) mergedKeys(path string) map[string]any {
	e := m.entries[path]
	if e == nil || e.document == nil {
		return nil
	}
	return e.document.object()
}

// reportProblem gives a problem to the object that sets the first of its keys. If several
// of the keys are set, the message says by whom.
func (m *merger) reportProblem(e *entry, problem descriptor.Problem) {
	blamed := &Claim{Layer: e.layer}
	var setters []string
	for _, key := range problem.Keys {
		claim := e.document.find(key)
		if claim == nil {
			continue
		}
		if len(setters) == 0 {
			blamed = claim
		}
		setters = append(setters, fmt.Sprintf("%s sets %s", claim.Layer.Source, key))
	}
	message := problem.Message
	if len(setters) > 1 {
		message += " (" + strings.Join(setters, ", ") + ")"
	}
	m.findings.Errorf(blamed.Field(), "%s", message)
	added := &m.findings[len(m.findings)-1]
	added.Object = blamed.Layer.Source
	added.Warning = problem.Warning
}

// find returns the claim on one of the Keys of a descriptor.Problem, or nil.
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
