package ignition

import (
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// Where the controller says how machines reach it.
const (
	// EndpointName is a ConfigMap in the controller's namespace.
	EndpointName = "laminate-first-boot"
	URLKey       = "url"
	AuthorityKey = "ca.crt"
)

// Resource and Subresource are what a token needs the right to get, under the pool's name.
const (
	Resource    = "machineconfigpools"
	Subresource = "config"
)

// ParseURL checks the address at which machines reach the server.
func ParseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || strings.TrimSuffix(text, "/") != "https://"+parsed.Host {
		return nil, errors.New("must be https://HOST[:PORT], the address at which new machines reach the server")
	}
	return parsed, nil
}

// Pointer returns the config that makes a machine fetch its pool's config. The pointer is of
// spec 3.1.0, the first that can send a token. It merges the pool's config and is not replaced by
// it, so that an admin can add to the pointer.
func Pointer(server *url.URL, pool string, authorityPEM []byte, token string) (json.RawMessage, error) {
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token must be one word of printable ASCII")
	}
	poolConfig := ign.Resource{
		Source:      ptr.To(server.JoinPath("config", pool).String()),
		HTTPHeaders: ign.HTTPHeaders{{Name: "Authorization", Value: ptr.To("Bearer " + token)}},
	}
	var config rendered.Config
	settings := &config.Provisioning.Ignition
	settings.Config.Merge = []ign.Resource{poolConfig}
	settings.Security.TLS.CertificateAuthorities = []ign.Resource{rendered.Plain(authorityPEM)}
	return config.Ignition("3.1.0", rendered.Plain), nil
}
