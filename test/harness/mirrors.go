package harness

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
)

func mirrorTypeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: configv1.GroupVersion.String(), Kind: kind}
}

// DigestMirrors is an ImageDigestMirrorSet. See MirrorRules.
func DigestMirrors(name string, rules ...string) *configv1.ImageDigestMirrorSet {
	return &configv1.ImageDigestMirrorSet{
		TypeMeta:   mirrorTypeMeta(configv1.KindImageDigestMirrorSet),
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       configv1.ImageDigestMirrorSetSpec{ImageDigestMirrors: MirrorRules(rules...)},
	}
}

// TagMirrors is an ImageTagMirrorSet. See MirrorRules.
func TagMirrors(name string, rules ...string) *configv1.ImageTagMirrorSet {
	return &configv1.ImageTagMirrorSet{
		TypeMeta:   mirrorTypeMeta(configv1.KindImageTagMirrorSet),
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       configv1.ImageTagMirrorSetSpec{ImageTagMirrors: MirrorRules(rules...)},
	}
}

// MirrorRules reads each text as a source, its mirrors and maybe a policy, with spaces between.
func MirrorRules(texts ...string) (rules []configv1.MirrorRule) {
	for _, text := range texts {
		words := strings.Split(text, " ")
		rule := configv1.MirrorRule{Source: words[0], Mirrors: words[1:]}
		if last := len(words) - 1; strings.HasSuffix(words[last], "Source") {
			rule.Mirrors = words[1:last]
			rule.MirrorSourcePolicy = words[last]
		}
		rules = append(rules, rule)
	}
	return rules
}
