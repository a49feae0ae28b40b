package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/pkg/report/explain"
)

// subject is what an actions.Change is about, and so what joins it with an item.
type subject struct {
	kind actions.ChangeKind
	name string
}

// pathSubject is the subject of anything at a path. A file that becomes a link is two
// items, and a node acts on the path once.
func pathSubject(path string) subject { return subject{actions.File, path} }

// plannedChanges are the changes as a node sees them.
type plannedChanges map[subject][]actions.Change

func planChanges(from, to *rendered.Config) plannedChanges {
	planned := plannedChanges{}
	for _, change := range actions.Compute(from, to).Changes {
		about := subject{change.Kind, change.Name}
		switch change.Kind {
		case actions.Directory, actions.Link, actions.KubeletSetting:
			about = pathSubject(change.Name)
		case actions.File, actions.Unit, actions.SSHKeys, actions.KernelArguments, actions.Feature:
		}
		planned[about] = append(planned[about], change)
	}
	return planned
}

// features has the fields of a spec that a node knows by other names.
var features = map[string][]string{
	explain.Provisioning:             {actions.FeatureDisks, actions.FeatureIgnitionKernelArguments},
	"baseOSExtensionsContainerImage": {actions.FeatureOSImage},
}

// subjectsOf returns what a node calls an item.
func subjectsOf(item explain.Setting) (subjects []subject) {
	switch item.Kind {
	case render.KindRule:
		return nil
	case render.KindUnit:
		return []subject{{actions.Unit, item.Name}}
	case render.KindKernelArgument:
		return []subject{{actions.KernelArguments, ""}}
	case render.KindUser:
		return []subject{{actions.Feature, actions.FeatureUsers}}
	case render.KindGroup:
		return []subject{{actions.Feature, actions.FeatureGroups}}
	case render.KindSpec:
		subjects = []subject{{actions.Feature, item.Name}}
		for _, name := range features[item.Name] {
			subjects = append(subjects, subject{actions.Feature, name})
		}
		return subjects
	default:
		return []subject{pathSubject(cmp.Or(item.File, item.Name))}
	}
}

// of returns the changes that are about an item.
func (p plannedChanges) of(item explain.Setting) (changes []actions.Change) {
	for _, about := range subjectsOf(item) {
		changes = append(changes, p[about]...)
	}
	if item.File == "" {
		return changes
	}
	// The item is one key of its file, and a node may judge each top-level key by itself.
	topKey, _, _ := strings.Cut(item.Name, ".")
	return slices.DeleteFunc(changes, func(change actions.Change) bool {
		return change.Key != "" && change.Key != topKey
	})
}
