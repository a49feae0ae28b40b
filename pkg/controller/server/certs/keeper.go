// Package certs gives a server TLS with no help from an admin. All replicas share
// one certificate authority in a Secret, and each signs its own serving certificate.
//
// It listens on the server's address, and reads and creates that one Secret.
package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/laminate-project/laminate/pkg/controller/pass"
)

const (
	maxConnections = 200

	checkInterval = 10 * time.Second
	// raceRetry is the wait after another replica's write came first.
	raceRetry = 100 * time.Millisecond
)

// Keeper keeps one server's certificate valid.
type Keeper struct {
	// Client is from NewClient.
	Client client.Client
	// Secret holds the authority's certificate as tls.crt. It is created if it is missing.
	Secret client.ObjectKey
	// Announce is given the authority's certificate on every check, to pass it on to
	// clients. It returns the host names and addresses by which they reach the server.
	Announce func(ctx context.Context, authorityPEM []byte) (hosts []string, err error)

	current atomic.Pointer[issued]
}

// NewClient returns a client with no cache. A cache would need the right to watch every kind read.
func NewClient(mgr manager.Manager) (client.Client, error) {
	return client.New(mgr.GetConfig(), client.Options{
		HTTPClient: mgr.GetHTTPClient(),
		Scheme:     mgr.GetScheme(),
		Mapper:     mgr.GetRESTMapper(),
	})
}

// issued is a serving certificate, and what it was made from.
type issued struct {
	certificate *tls.Certificate
	authority   []byte
	hosts       []string
	renewAt     time.Time
}

func (i *issued) isGoodFor(authority []byte, hosts []string) bool {
	return bytes.Equal(i.authority, authority) && slices.Equal(i.hosts, hosts) && time.Now().Before(i.renewAt)
}

// Serve adds the keeper, and a TLS server that uses its certificate, to a manager.
// Both run on every replica, leader or not.
func (k *Keeper) Serve(mgr manager.Manager, name, address string, handler http.Handler) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("serve %s: %w", name, err)
	}
	// Further clients wait in the kernel's queue, so no crowd can exhaust the controller's memory.
	listener = netutil.LimitListener(listener, maxConnections)
	listener = tls.NewListener(listener, &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: k.certificate})
	server := &manager.Server{
		Name:            name,
		Listener:        listener,
		ShutdownTimeout: ptr.To(time.Second),
		Server: &http.Server{
			Handler:           handler,
			ReadHeaderTimeout: 10 * time.Second,
			ReadTimeout:       30 * time.Second,
			IdleTimeout:       time.Minute,
			MaxHeaderBytes:    32 << 10,
			ErrorLog:          klog.NewStandardLogger("INFO"),
		},
	}
	return errors.Join(mgr.Add(k), mgr.Add(server))
}

func (k *Keeper) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if current := k.current.Load(); current != nil {
		return current.certificate, nil
	}
	return nil, errors.New("no certificate yet")
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (*Keeper) NeedLeaderElection() bool { return false }

// Start checks the Secret regularly, since the right to watch Secrets is far wider
// than the right to get one.
func (k *Keeper) Start(ctx context.Context) error {
	for {
		wait := checkInterval
		err := k.check(ctx)
		switch {
		case pass.LostRace(err) && !apierrors.IsNotFound(err): // a missing object is for the admin to add
			wait = raceRetry
		case err != nil && ctx.Err() == nil:
			klog.ErrorS(err, "Cannot keep the certificate", "secret", k.Secret)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
}

func (k *Keeper) check(ctx context.Context) error {
	secret, err := k.authority(ctx)
	if err != nil {
		return err
	}
	authority := secret.Data[corev1.TLSCertKey]
	hosts, err := k.Announce(ctx, authority)
	if err != nil {
		return err
	}
	if old := k.current.Load(); old != nil && old.isGoodFor(authority, hosts) {
		return nil
	}
	certificate, err := newServing(authority, secret.Data[corev1.TLSPrivateKeyKey], hosts)
	if err != nil {
		return fmt.Errorf("sign with the Secret %s; delete it to get a new one: %w", k.Secret, err)
	}
	k.current.Store(&issued{
		certificate: certificate,
		authority:   authority,
		hosts:       hosts,
		renewAt:     time.Now().Add(servingLife / 2),
	})
	return nil
}

// authority returns the Secret, which it creates if there is none.
func (k *Keeper) authority(ctx context.Context) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	if err := k.Client.Get(ctx, k.Secret, secret); !apierrors.IsNotFound(err) {
		return secret, err
	}
	certificate, key, err := newAuthority(k.Secret.Name)
	if err != nil {
		return nil, err
	}
	secret.Namespace = k.Secret.Namespace
	secret.Name = k.Secret.Name
	secret.Type = corev1.SecretTypeTLS
	secret.Data = map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key}
	return secret, k.Client.Create(ctx, secret)
}
