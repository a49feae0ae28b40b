package render

import (
	"maps"
	"reflect"
	"slices"

	ignmerge "github.com/coreos/ignition/v2/config/merge"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/laminate-project/laminate/pkg/base/lists"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
)

// user keeps the keys and groups apart from the rest. Ignition's merge would go through both
// lists again for each layer, which is quadratic.
type user struct {
	ign.PasswdUser
	keys   []ign.SSHAuthorizedKey
	groups []ign.Group
}

func (m *merger) passwd(source ign.Passwd) {
	for _, next := range source.Users {
		m.user(next)
	}
	for _, next := range source.Groups {
		m.groups[next.Name] = mergeAsIgnition(m.groups[next.Name], next)
		m.takeFields(KindGroup, next.Name, next)
	}
}

func (m *merger) user(next ign.PasswdUser) {
	for _, key := range next.SSHAuthorizedKeys {
		m.add(Setting{Kind: KindUser, Name: next.Name, Part: "sshAuthorizedKeys"}, string(key))
	}
	for _, group := range next.Groups {
		m.add(Setting{Kind: KindUser, Name: next.Name, Part: "groups"}, string(group))
	}
	merged := m.users[next.Name]
	merged.Name = next.Name
	merged.keys = append(merged.keys, next.SSHAuthorizedKeys...)
	merged.groups = append(merged.groups, next.Groups...)
	next.SSHAuthorizedKeys = nil
	next.Groups = nil
	// Most layers bring only keys, and Ignition's merge is slow.
	setsMore := !reflect.DeepEqual(next, ign.PasswdUser{Name: next.Name})
	if setsMore {
		merged.PasswdUser = mergeAsIgnition(merged.PasswdUser, next)
		m.takeFields(KindUser, next.Name, next)
	}
	m.users[next.Name] = merged
}

func mergeAsIgnition[T any](parent, child T) T {
	merged, _ := ignmerge.MergeStructTranscribe(parent, child)
	return merged.(T)
}

// takeFields claims each field that a user or group sets.
func (m *merger) takeFields(kind SettingKind, name string, account any) {
	var fields map[string]any
	_ = typecheck.Convert(account, &fields) // plain data always converts
	delete(fields, "name")
	for _, part := range slices.Sorted(maps.Keys(fields)) {
		m.take(Setting{Kind: kind, Name: name, Part: part}, fields[part])
	}
}

func (m *merger) finishPasswd(config *rendered.Config) {
	for _, name := range slices.Sorted(maps.Keys(m.users)) {
		merged := m.users[name]
		merged.SSHAuthorizedKeys = lists.Distinct(merged.keys)
		merged.Groups = lists.Distinct(merged.groups)
		config.Users = append(config.Users, merged.PasswdUser)
	}
	for _, name := range slices.Sorted(maps.Keys(m.groups)) {
		config.Groups = append(config.Groups, m.groups[name])
	}
}
