package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Credentials are one user's way into a cluster.
type Credentials struct {
	// Config is not throttled.
	Config *rest.Config
	// Kubeconfig is the path of a file that refers to no other, so it can be copied.
	Kubeconfig string
}

// User issues a client certificate. The user has only the rights that RBAC gives to the name and groups.
func (c *Cluster) User(name string, groups ...string) (*Credentials, error) {
	cert, key, err := c.pki.issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil {
		return nil, err
	}
	return c.Credentials(name, &rest.Config{
		Host:            c.pki.server,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.pki.caPEM, CertData: cert, KeyData: key},
		QPS:             -1,
	})
}

// NodeUser issues the credentials that the named node's kubelet would hold.
func (c *Cluster) NodeUser(node string) (*Credentials, error) {
	return c.User("system:node:"+node, "system:nodes")
}

// ServiceAccountUser issues credentials that RBAC takes for the service account, which need not exist.
func (c *Cluster) ServiceAccountUser(namespace, name string) (*Credentials, error) {
	user := "system:serviceaccount:" + namespace + ":" + name
	return c.User(user, "system:serviceaccounts", "system:serviceaccounts:"+namespace)
}

// Credentials writes a kubeconfig for config, such as a copy of another user's with a different Host.
func (c *Cluster) Credentials(name string, config *rest.Config) (*Credentials, error) {
	const entry = "laminate-sandbox"
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{entry: {
			Server: config.Host, CertificateAuthorityData: config.CAData,
		}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{entry: {
			ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken,
		}},
		Contexts:       map[string]*clientcmdapi.Context{entry: {Cluster: entry, AuthInfo: entry}},
		CurrentContext: entry,
	})
	if err != nil {
		return nil, err
	}
	path, err := uniquePath(c.Dir, name, ".kubeconfig")
	if err != nil {
		return nil, err
	}
	return &Credentials{Config: config, Kubeconfig: path}, renameio.WriteFile(path, data, 0o600)
}

// pki is the cluster's one certificate authority, and the files that the servers read.
type pki struct {
	server string
	ca     *x509.Certificate
	caKey  *ecdsa.PrivateKey
	caPEM  []byte

	caFile, servingCert, servingKey, tokenKey string
}

func newPKI(dir, server string, sans []string) (p *pki, err error) {
	p = &pki{
		server:      server,
		caFile:      filepath.Join(dir, "ca.crt"),
		servingCert: filepath.Join(dir, "apiserver.crt"),
		servingKey:  filepath.Join(dir, "apiserver.key"),
		tokenKey:    filepath.Join(dir, "tokens.key"),
	}
	if p.caKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	caConfig := certutil.Config{CommonName: "laminate-sandbox", NotBefore: validFrom()}
	if p.ca, err = certutil.NewSelfSignedCACert(caConfig, p.caKey); err != nil {
		return nil, err
	}
	if p.caPEM, err = certutil.EncodeCertificates(p.ca); err != nil {
		return nil, err
	}
	cert, key, err := p.issue(servingTemplate(sans))
	if err != nil {
		return nil, err
	}
	tokenKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, err
	}
	return p, errors.Join(
		renameio.WriteFile(p.caFile, p.caPEM, 0o600),
		renameio.WriteFile(p.servingCert, cert, 0o600),
		renameio.WriteFile(p.servingKey, key, 0o600),
		renameio.WriteFile(p.tokenKey, tokenKey, 0o600))
}

func servingTemplate(sans []string) *x509.Certificate {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "kube-apiserver"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, san := range append([]string{"127.0.0.1", "localhost"}, sans...) {
		if ip := net.ParseIP(san); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, san)
		}
	}
	return template
}

// issue signs the template for a new key, and returns both as PEM.
func (p *pki) issue(template *x509.Certificate) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template.NotBefore = validFrom()
	template.NotAfter = time.Now().AddDate(1, 0, 0)
	template.KeyUsage = x509.KeyUsageDigitalSignature
	der, err := x509.CreateCertificate(rand.Reader, template, p.ca, key.Public(), p.caKey)
	if err != nil {
		return nil, nil, err
	}
	if certPEM, err = certutil.EncodeCertificates(&x509.Certificate{Raw: der}); err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return certPEM, keyPEM, err
}

// validFrom allows for a virtual machine whose clock is behind.
func validFrom() time.Time { return time.Now().Add(-time.Hour) }
