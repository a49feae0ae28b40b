package kubelet

import (
	"cmp"
	"crypto/tls"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// suites are in the order of the profiles: Modern has the first 3, Intermediate
// the first 9, and Old all of them.
var suites = []struct {
	id      uint16
	openSSL string
}{
	{tls.TLS_AES_128_GCM_SHA256, ""},
	{tls.TLS_AES_256_GCM_SHA384, ""},
	{tls.TLS_CHACHA20_POLY1305_SHA256, ""},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, "ECDHE-ECDSA-AES128-GCM-SHA256"},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, "ECDHE-RSA-AES128-GCM-SHA256"},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, "ECDHE-ECDSA-AES256-GCM-SHA384"},
	{tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, "ECDHE-RSA-AES256-GCM-SHA384"},
	{tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-ECDSA-CHACHA20-POLY1305"},
	{tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-RSA-CHACHA20-POLY1305"},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256, "ECDHE-ECDSA-AES128-SHA256"},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256, "ECDHE-RSA-AES128-SHA256"},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, "ECDHE-ECDSA-AES128-SHA"},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA, "ECDHE-RSA-AES128-SHA"},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA, "ECDHE-ECDSA-AES256-SHA"},
	{tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA, "ECDHE-RSA-AES256-SHA"},
	{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, "AES128-GCM-SHA256"},
	{tls.TLS_RSA_WITH_AES_256_GCM_SHA384, "AES256-GCM-SHA384"},
	{tls.TLS_RSA_WITH_AES_128_CBC_SHA256, "AES128-SHA256"},
	{tls.TLS_RSA_WITH_AES_128_CBC_SHA, "AES128-SHA"},
	{tls.TLS_RSA_WITH_AES_256_CBC_SHA, "AES256-SHA"},
	{tls.TLS_RSA_WITH_3DES_EDE_CBC_SHA, "DES-CBC3-SHA"},
}

// TLSSettings returns the tlsMinVersion and tlsCipherSuites of a profile.
func TLSSettings(profile *mcv1.TLSSecurityProfile, at *field.Path) (map[string]any, finding.List) {
	var found finding.List
	found.OneOf(at.Child("type"), cmp.Or(profile.Type, "Intermediate"), "Old", "Intermediate", "Modern", "Custom")
	if profile.Custom != nil && profile.Type == "Custom" {
		return customTLS(profile.Custom, at.Child("custom"))
	}
	if profile.Custom != nil {
		found.Errorf(at.Child("custom"), "has no effect without type: Custom")
	}
	version, count := "VersionTLS12", 9
	switch profile.Type {
	case "Modern":
		version, count = "VersionTLS13", 3
	case "Old":
		version, count = "VersionTLS10", len(suites)
	}
	names := make([]any, count)
	for i := range names {
		names[i] = tls.CipherSuiteName(suites[i].id)
	}
	return map[string]any{"tlsMinVersion": version, "tlsCipherSuites": names}, found
}

func customTLS(custom *mcv1.CustomTLSProfile, at *field.Path) (map[string]any, finding.List) {
	var found finding.List
	var names []any
	for i, cipher := range custom.Ciphers {
		if name := ianaName(cipher); name != "" {
			names = append(names, name)
		} else {
			found.Warnf(at.Child("ciphers").Index(i),
				"the kubelet does not have the cipher %.64q, so it is left out", cipher)
		}
	}
	settings := map[string]any{}
	if len(names) > 0 {
		settings["tlsCipherSuites"] = names
	} else if len(custom.Ciphers) > 0 {
		found.Errorf(at.Child("ciphers"), "the kubelet has none of these ciphers, and would serve its defaults instead")
	}
	if custom.MinTLSVersion != "" {
		settings["tlsMinVersion"] = custom.MinTLSVersion
	}
	if len(custom.Groups) > 0 {
		found.Warnf(at.Child("groups"), "has no effect")
	}
	return settings, found
}

func ianaName(cipher string) string {
	for _, suite := range suites {
		if cipher != "" && cipher == suite.openSSL {
			return tls.CipherSuiteName(suite.id)
		}
	}
	if isSuite(cipher) {
		return cipher
	}
	return ""
}

func isSuite(name string) bool {
	// Kubernetes also knows the ChaCha20 suites by their older, shorter names.
	if strings.HasSuffix(name, "WITH_CHACHA20_POLY1305") {
		name += "_SHA256"
	}
	known := slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites())
	return slices.ContainsFunc(known, func(suite *tls.CipherSuite) bool { return suite.Name == name })
}

func tlsNames(c *check) {
	for _, name := range c.TLSCipherSuites {
		c.failIf(!isSuite(name), "tlsCipherSuites",
			"%.64q is not the IANA name of a cipher suite that the kubelet has", name)
	}
}
