package actions

import (
	"reflect"
	"slices"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// Features that depend on the host, as a node's unsupported annotation names them.
const (
	FeatureKernelArguments = "kernelArguments"
	FeatureKubeletDropIns  = "kubeletDropIns"
	FeatureCRIO            = "crioDropIns"
	FeatureContainerd      = "containerdDropIns"
	// FeatureContainerdMirrors asks less of a host than FeatureContainerd: containerd
	// reads its registry files at each pull, so the agent need not know containerd's unit.
	FeatureContainerdMirrors = "containerdMirrors"
)

// Features that Laminate's agent applies on no host.
const (
	FeatureDisks                   = "disks"
	FeatureExtensions              = "extensions"
	FeatureFIPS                    = "fips"
	FeatureGroups                  = "groups"
	FeatureIgnitionKernelArguments = "ignitionKernelArguments"
	FeatureKernelType              = "kernelType"
	FeatureOSImage                 = "osImageURL"
	FeatureUsers                   = "users"
)

// fixed gives, for each feature that no host has, the part of a config that asks for it.
var fixed = []struct {
	name  string
	value func(*rendered.Config) any
}{
	{FeatureDisks, func(c *rendered.Config) any {
		s := c.Provisioning.Storage
		return ign.Storage{
			Disks:       orNil(s.Disks),
			Filesystems: orNil(s.Filesystems),
			Luks:        orNil(s.Luks),
			Raid:        orNil(s.Raid),
		}
	}},
	{FeatureExtensions, func(c *rendered.Config) any { return orNil(c.Extensions) }},
	{FeatureFIPS, func(c *rendered.Config) any { return c.FIPS }},
	{FeatureGroups, func(c *rendered.Config) any { return orNil(c.Groups) }},
	{FeatureIgnitionKernelArguments, func(c *rendered.Config) any {
		k := c.Provisioning.KernelArguments
		return ign.KernelArguments{ShouldExist: orNil(k.ShouldExist), ShouldNotExist: orNil(k.ShouldNotExist)}
	}},
	{FeatureKernelType, func(c *rendered.Config) any { return c.KernelType }},
	{FeatureOSImage, func(c *rendered.Config) any { return c.OSImageURL + c.ExtensionsImage }},
	{FeatureUsers, func(c *rendered.Config) any { return accounts(c) }},
}

// FixedFeatures names the features that Laminate's agent applies on no host.
func FixedFeatures() (names []string) {
	for _, feature := range fixed {
		names = append(names, feature.name)
	}
	return names
}

// Features names, sorted, what an agent must support to make a change. Dropping a
// field that only provisioning applies needs nothing, so that every node can go
// back to the empty config.
func Features(from, to *rendered.Config) []string {
	from, to = orEmpty(from), orEmpty(to)
	names := fixedFeatures(from, to)
	if !slices.Equal(kernelArguments(from), kernelArguments(to)) {
		names = append(names, FeatureKernelArguments)
	}
	if to.HasKubeletSettings() {
		names = append(names, FeatureKubeletDropIns)
	}
	if to.HasSettingsFor(mcv1.RuntimeCRIO) {
		names = append(names, FeatureCRIO)
	}
	if to.HasSettingsFor(mcv1.RuntimeContainerd) {
		names = append(names, containerdFeatures(from, to)...)
	}
	slices.Sort(names)
	return names
}

// containerdFeatures asks for mirrors only where a change adds or alters one. A host that
// has some in vain, as the first release allowed, can then still take every other change.
func containerdFeatures(from, to *rendered.Config) (names []string) {
	if to.HasFilesIn(rendered.ContainerdDir) {
		names = append(names, FeatureContainerd)
	}
	isNewMirror := func(file rendered.File) bool {
		isMirror := rendered.Beneath(file.Path, rendered.ContainerdHostsDir)
		return isMirror && !reflect.DeepEqual(from.File(file.Path), &file)
	}
	if slices.ContainsFunc(to.Files, isNewMirror) {
		names = append(names, FeatureContainerdMirrors)
	}
	return names
}

func fixedFeatures(from, to *rendered.Config) (names []string) {
	for _, feature := range fixed {
		value := feature.value(to)
		isSet := !reflect.ValueOf(value).IsZero()
		if isSet && !reflect.DeepEqual(feature.value(from), value) {
			names = append(names, feature.name)
		}
	}
	return names
}

// accounts returns the users that have anything but SSH keys, without their keys.
func accounts(config *rendered.Config) (users []ign.PasswdUser) {
	for _, user := range config.Users {
		user.SSHAuthorizedKeys = nil
		user.Groups = orNil(user.Groups)
		if !reflect.DeepEqual(user, ign.PasswdUser{Name: user.Name}) {
			users = append(users, user)
		}
	}
	return users
}

func orNil[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}
