package kube

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Explain turns a client's error into one line with the cause and the next step.
// It returns any other error as it is.
func Explain(err error) error {
	var status *apierrors.StatusError
	var request *url.Error
	switch {
	case IsMissingAPI(err):
		return errors.New("the cluster does not have Laminate's CRDs; " +
			"run laminate install, or choose another cluster with --context")
	case apierrors.IsUnauthorized(err):
		return errors.New("the cluster rejected your credentials; log in again, or check --kubeconfig and --context")
	case apierrors.IsForbidden(err) && errors.As(err, &status):
		return fmt.Errorf("%s; ask a cluster admin for that right", status.ErrStatus.Message)
	case errors.As(err, &request):
		return explainRequest(request)
	}
	return err
}

func explainRequest(request *url.Error) error {
	server := request.URL
	if parsed, err := url.Parse(server); err == nil {
		server = parsed.Scheme + "://" + parsed.Host
	}
	var certificate *tls.CertificateVerificationError
	if errors.As(request, &certificate) {
		const remedy = "check the certificate authority in your kubeconfig"
		return fmt.Errorf("cannot trust the cluster at %s: %w; %s", server, certificate.Err, remedy)
	}
	const remedy = "check that it is up, and --kubeconfig and --context"
	return fmt.Errorf("cannot reach the cluster at %s: %w; %s", server, request.Err, remedy)
}

// IsMissingAPI reports whether a request failed because its resource is not served,
// as opposed to one object being absent.
func IsMissingAPI(err error) bool {
	var status *apierrors.StatusError
	if !apierrors.IsNotFound(err) || !errors.As(err, &status) {
		return false
	}
	details := status.ErrStatus.Details
	return details == nil || details.Name == "" || apierrors.IsUnexpectedServerError(err)
}

// isTransient finds the failures of a cluster that is down, starting or busy.
func isTransient(err error) bool {
	var status apierrors.APIStatus
	unreachable := errors.As(err, new(*url.Error))
	failing := errors.As(err, &status) && status.Status().Code >= http.StatusInternalServerError
	return unreachable || failing || apierrors.IsTooManyRequests(err)
}
