package cli

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"strings"

	"replicator/client"
)

// accessAdvice says which flag fixes a wrong port, an untrusted certificate or a
// refused token. For any other error it is empty.
func accessAdvice(err error) string {
	if failed, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		if _, ok := errors.AsType[x509.HostnameError](failed); ok {
			return "Change --server, or add the host with `replicator cert renew DIR --host HOST`."
		}
		if invalid, ok := errors.AsType[x509.CertificateInvalidError](failed); ok && invalid.Reason == x509.Expired {
			return "`replicator cert renew DIR` renews it."
		}
		return "Pass the mesh's ca.pem with --ca, or set REPLICATOR_CA."
	}
	refused, ok := errors.AsType[*client.Error](err)
	switch {
	case err == nil:
		return ""
	// Neither of these errors has a type.
	case !ok && strings.Contains(err.Error(), "tls: certificate required"):
		return "That may be a region's listen.link, which is for its peers. Give --server its listen.http."
	case !ok && strings.Contains(err.Error(), "malformed HTTP response"):
		return "That may be a region's listen.grpc. Give --server its listen.http."
	case !ok:
		return ""
	case refused.Status == http.StatusUnauthorized:
		return "Pass a token that this region knows with --token, or set REPLICATOR_TOKEN."
	case refused.Status == http.StatusForbidden && strings.Contains(refused.Detail, "token"):
		return "Pass another with --token; `replicator token new` makes one."
	case refused.Status == http.StatusBadRequest && strings.HasPrefix(refused.Server, "http://") && strings.Contains(refused.Detail, "TLS"):
		return "Pass --server https://" + strings.TrimPrefix(refused.Server, "http://") + " and --ca with the mesh's ca.pem."
	}
	return ""
}
