package mirror

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Limits, set far above what oc-mirror writes. A host, with two more characters,
// must also fit the name of a directory.
const (
	maxRules   = 5000
	maxMirrors = 32
	maxLength  = 250
)

// Set is the rules of one mirror set. Its kind says which pulls they are for.
type Set struct {
	finding.Object
	Rules []configv1.MirrorRule `json:"rules"`
}

// pull is the way in which an image is named.
type pull int

const (
	byDigest pull = iota
	byTag
)

func (s Set) pull() pull {
	if s.Kind == configv1.KindImageTagMirrorSet {
		return byTag
	}
	return byDigest
}

func (s Set) path() *field.Path {
	if s.pull() == byTag {
		return field.NewPath("spec", "imageTagMirrors")
	}
	return field.NewPath("spec", "imageDigestMirrors")
}

// Text that matches these patterns is plain ASCII with no quote, backslash or "..",
// so it is safe in TOML and as the name of a directory.
const (
	label     = `[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?`
	component = `[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*`
)

var (
	location = regexp.MustCompile(`^` + label + `(?:\.` + label + `)*(?::([0-9]+))?(?:/` + component + `)*$`)
	wildcard = regexp.MustCompile(`^\*(?:\.` + label + `)+$`)
)

// Check returns the problems that a set has on any runtime.
func Check(set Set) (found finding.List) {
	if len(set.Rules) > maxRules {
		found.Errorf(set.path(), "may have at most %d entries", maxRules)
		return found
	}
	counts := map[string]int{}
	for i, rule := range set.Rules {
		at := set.path().Index(i)
		checkSource(rule.Source, &found, at.Child("source"))
		counts[rule.Source] += len(rule.Mirrors)
		if counts[rule.Source] > maxMirrors {
			found.Errorf(at.Child("mirrors"), "a set may list at most %d mirrors for one source", maxMirrors)
			continue
		}
		checkMirrors(rule, &found, at)
	}
	return found
}

func checkMirrors(rule configv1.MirrorRule, found *finding.List, at *field.Path) {
	blocks := rule.MirrorSourcePolicy == configv1.NeverContactSource
	for i, mirror := range rule.Mirrors {
		at := at.Child("mirrors").Index(i)
		valid := checkLocation(mirror, found, at)
		if valid && blocks && slices.Contains(scopesOf(mirror), rule.Source) {
			found.Errorf(at, "%s lies within the source, which NeverContactSource forbids to contact; "+
				"narrow the source or drop the policy", mirror)
		}
	}
	if rule.MirrorSourcePolicy != "" {
		found.OneOf(at.Child("mirrorSourcePolicy"), rule.MirrorSourcePolicy,
			configv1.NeverContactSource, configv1.AllowContactingSource)
	}
	if blocks && len(rule.Mirrors) == 0 {
		found.Errorf(at.Child("mirrors"),
			"is empty, so with NeverContactSource nothing could be pulled; list a mirror")
	}
}

func checkSource(source string, found *finding.List, at *field.Path) {
	if wildcard.MatchString(source) && len(source) <= maxLength {
		return
	}
	if strings.Contains(source, "*") {
		found.Errorf(at, "%.80q is not a wildcard; write *.domain, with no port or path", source)
		return
	}
	valid := checkLocation(source, found, at)
	if valid && (!isQualified(source) || hostOf(source) == "index.docker.io") {
		found.Warnf(at,
			"%s matches no image, since names are completed first; those on Docker Hub start with docker.io/", source)
	}
}

func checkLocation(text string, found *finding.List, at *field.Path) (ok bool) {
	match := location.FindStringSubmatch(text[:min(len(text), maxLength)])
	switch {
	case text == "":
		found.Errorf(at, "is required")
	case len(text) > maxLength:
		found.Errorf(at, "may have at most %d characters", maxLength)
	case strings.Contains(text, "://"):
		found.Errorf(at, "must have no scheme; write host[:port][/path]")
	case match == nil: // not quoted, in case it is user:password@host
		found.Errorf(at,
			"must be host[:port][/path], with a lower-case path and no tag, digest, credentials or final slash")
	case match[1] != "" && !isPort(match[1]):
		found.Errorf(at, "%s is not a port", match[1])
	default:
		return true
	}
	return false
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

// Unsupported returns an error for each part of a valid set that a runtime cannot express.
func Unsupported(set Set, runtime mcv1.ContainerRuntime) (found finding.List) {
	for i, rule := range set.Rules {
		at := set.path().Index(i)
		switch {
		case !hasMirror(rule):
		case runtime != mcv1.RuntimeContainerd:
			for j, mirror := range rule.Mirrors {
				if !isQualified(mirror) {
					found.Errorf(at.Child("mirrors").Index(j),
						"CRI-O would not take %s for a host; give its full name or its port", hostOf(mirror))
				}
			}
		case isWildcard(rule.Source):
			found.Errorf(at.Child("source"),
				"a pool runs containerd, which cannot mirror the wildcard %s; list each host", rule.Source)
		case hostOf(rule.Source) != rule.Source:
			found.Errorf(at.Child("source"),
				"a pool runs containerd, which cannot mirror %s apart from the rest of its registry; use the source %s",
				rule.Source, hostOf(rule.Source))
		}
	}
	return found
}

// hasMirror is false for a rule that changes nothing.
func hasMirror(rule configv1.MirrorRule) bool {
	return slices.ContainsFunc(rule.Mirrors, func(mirror string) bool { return mirror != rule.Source })
}

func hostOf(location string) string {
	host, _, _ := strings.Cut(location, "/")
	return host
}

func isWildcard(source string) bool { return strings.HasPrefix(source, "*.") }

// isQualified reports whether the first part of an image's name would count as a host.
func isQualified(location string) bool {
	return strings.ContainsAny(hostOf(location), ".:") || hostOf(location) == "localhost"
}

// scopesOf returns the sources that would match a location, from itself to the widest.
func scopesOf(location string) []string {
	scopes := []string{location}
	for cut := strings.LastIndex(location, "/"); cut >= 0; cut = strings.LastIndex(location, "/") {
		location = location[:cut]
		scopes = append(scopes, location)
	}
	labels := strings.Split(strings.TrimPrefix(location, "*."), ".")
	for i := 1; i < len(labels); i++ {
		scopes = append(scopes, "*."+strings.Join(labels[i:], "."))
	}
	return scopes
}
