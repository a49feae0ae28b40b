package render

import (
	"maps"
	"path"
	"slices"
	"strconv"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// entry is a file, directory or link in the making. The three share one space of paths.
type entry struct {
	rendered.File
	ign.LinkEmbedded1
	kind SettingKind
	// document is set once a layer merges into the file key by key.
	document *branch
	// contents is the claim on the file's whole text, and claims are all the claims on the entry.
	contents *Claim
	claims   []*Claim
	// layer and at are where the entry was last named.
	layer *Layer
	at    *field.Path
}

func (e *entry) setting(part string) Setting { return Setting{Kind: e.kind, Name: e.Path, Part: part} }

func (e *entry) record(claim *Claim) {
	if claim != nil {
		e.claims = append(e.claims, claim)
	}
}

func (m *merger) storage(content *Content) {
	for i, file := range content.files {
		m.file(file, storagePath.Child("files").Index(i))
	}
	for i, directory := range content.ignition.Storage.Directories {
		e := m.entry(KindDirectory, directory.Node, storagePath.Child("directories").Index(i))
		e.record(m.add(e.setting(""), true))
		e.record(override(&m.ledger, e.setting(""), "mode", &e.Mode, directory.Mode))
	}
	for i, link := range content.ignition.Storage.Links {
		e := m.entry(KindLink, link.Node, storagePath.Child("links").Index(i))
		e.record(override(&m.ledger, e.setting(""), "target", &e.Target, link.Target))
		e.record(override(&m.ledger, e.setting(""), "hard", &e.Hard, link.Hard))
	}
}

// entry merges the fields that all three kinds have. An entry of another kind at
// the same path is dropped whole.
func (m *merger) entry(kind SettingKind, common ign.Node, at *field.Path) *entry {
	e := m.entries[common.Path]
	if e == nil || e.kind != kind {
		e = m.newEntry(kind, common.Path)
	}
	e.layer = m.layer
	e.at = at
	e.record(override(&m.ledger, e.setting(""), "overwrite", &e.Overwrite, common.Overwrite))
	m.owner(e, "user", &e.User, common.User)
	m.owner(e, "group", (*ign.NodeUser)(&e.Group), ign.NodeUser(common.Group))
	return e
}

// newEntry starts an entry that inherits nothing. All the claims on an earlier entry at the
// same path lose to the new entry.
func (m *merger) newEntry(kind SettingKind, entryPath string) *entry {
	old := m.entries[entryPath]
	e := &entry{kind: kind}
	e.Path = entryPath
	m.entries[entryPath] = e
	if old != nil {
		winner := m.add(e.setting("type"), string(kind))
		e.record(winner)
		old.document.displaceBy(winner)
		for _, claim := range old.claims {
			displace(claim, winner)
		}
	}
	return e
}

// owner replaces a user or group whole: an inherited id beside a new name would be invalid.
func (m *merger) owner(e *entry, part string, merged *ign.NodeUser, next ign.NodeUser) {
	var value any
	switch {
	case next.ID != nil:
		*merged = next
		value = strconv.Itoa(*next.ID)
	case next.Name == nil:
		return
	case *next.Name != "":
		*merged = next
		value = *next.Name
	case ptr.Deref(merged.Name, "") != "": // an empty name takes back an inherited one
		merged.Name = nil
	default:
		return
	}
	e.record(m.take(e.setting(part), value))
}

// file merges decoded contents, so compression and hashes cannot outlive the
// contents that they describe.
func (m *merger) file(file layerFile, at *field.Path) {
	if file.replaces {
		m.newEntry(KindFile, file.Path)
	}
	e := m.entry(KindFile, file.Node, at)
	e.record(override(&m.ledger, e.setting(""), "mode", &e.Mode, file.Mode))
	switch {
	case file.document != nil:
		if err := m.openDocument(e); err != nil {
			m.fail(m.layer, at, "cannot merge into %s as %s wrote it: %v",
				e.Path, e.contents.Layer.Source, err)
		}
		e.document.merge(&m.ledger, Setting{Kind: KindKey, Name: e.Path}, file.document)
	case file.Contents != nil:
		e.contents = m.take(e.setting(PartContents), file.Contents)
		e.record(e.contents)
		e.document.displaceBy(e.contents)
		e.Contents = file.Contents
		e.document = nil
	}
	for _, data := range file.Append {
		e.Append = append(e.Append, data)
		e.record(m.add(e.setting("append"), data))
	}
}

// openDocument turns a file's contents so far into keys of the layer that wrote them.
func (m *merger) openDocument(e *entry) error {
	if e.document != nil {
		return nil
	}
	e.document = newObject()
	if e.contents == nil {
		return nil
	}
	beneath, err := ParseDocument(e.Contents)
	current := m.layer
	m.layer = e.contents.Layer
	e.document.merge(&m.ledger, Setting{Kind: KindKey, Name: e.Path}, beneath)
	m.layer = current
	return err
}

func (m *merger) finishStorage(config *rendered.Config) {
	for _, entryPath := range slices.Sorted(maps.Keys(m.entries)) {
		e := m.entries[entryPath]
		m.checkPlace(e)
		switch e.kind {
		case KindDirectory:
			directory := ign.Directory{Node: e.Node}
			directory.Mode = e.Mode
			config.Directories = append(config.Directories, directory)
		case KindLink:
			config.Links = append(config.Links, ign.Link{Node: e.Node, LinkEmbedded1: e.LinkEmbedded1})
		default:
			config.Files = append(config.Files, m.finishFile(e))
		}
	}
}

func (m *merger) finishFile(e *entry) rendered.File {
	if e.document != nil {
		var err error
		if e.Contents, err = EncodeDocument(e.Path, e.document.object()); err != nil {
			m.fail(e.layer, e.at, "%v", err)
		}
	}
	if e.Overwrite == nil && e.Contents != nil {
		e.Overwrite = ptr.To(true)
	}
	return e.File
}

// checkPlace finds entries that are each valid but cannot exist together.
func (m *merger) checkPlace(e *entry) {
	if parent := m.nonDirectoryAbove(e.Path); parent != nil {
		m.fail(e.layer, e.at, "%s lies beneath %s, which %s makes a %s",
			e.Path, parent.Path, parent.layer.Source, parent.kind)
	}
	if ptr.Deref(e.Hard, false) {
		if target := m.entries[hardTarget(e)]; target != nil && target.kind == KindDirectory {
			m.fail(e.layer, e.at, "a hard link cannot point at %s, which %s makes a directory",
				target.Path, target.layer.Source)
		}
	}
}

// hardTarget resolves a relative target as Ignition's validation does: from the link itself.
func hardTarget(link *entry) string {
	if path.IsAbs(*link.Target) {
		return path.Clean(*link.Target)
	}
	return path.Join(link.Path, *link.Target)
}

func (m *merger) nonDirectoryAbove(entryPath string) *entry {
	for end := len(entryPath) - 1; end > 0; end-- {
		if entryPath[end] == '/' {
			if parent := m.entries[entryPath[:end]]; parent != nil && parent.kind != KindDirectory {
				return parent
			}
		}
	}
	return nil
}
