package registry

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weir/weir/codec"
)

// ErrUnknownID says that the registry has no schema with a record's id. Such a
// record is a dead letter.
var ErrUnknownID = errors.New("the schema registry has no such schema")

// explain says who is to blame for a failed request. It keeps only the text of
// err, which may hold a secret where a server quotes its request.
func explain(err error, what, address string, p proof) error {
	const maxText = 500
	text := p.redact(err.Error())
	text = strings.ToValidUTF8(text[:min(len(text), maxText)], "")
	misconfigured := func(format string, args ...any) error {
		return fmt.Errorf("%w: cannot %s: the schema registry at %s %s", codec.ErrMisconfigured, what, address, fmt.Sprintf(format, args...))
	}
	response, answered := errors.AsType[*sr.ResponseError](err)
	switch {
	case errors.Is(err, ErrUnknownID):
		return fmt.Errorf("cannot %s at %s: %w", what, address, ErrUnknownID)
	case refusedTLS(err):
		return misconfigured("failed the TLS handshake: %s; check the URL's scheme and %s_CA_FILE, _CERT_FILE and _KEY_FILE", text, prefix)
	case !answered:
	case response.StatusCode == http.StatusUnauthorized:
		return misconfigured("refuses the credentials (HTTP 401); check %s_USER and _PASSWORD, or _TOKEN", prefix)
	case response.StatusCode == http.StatusForbidden:
		return misconfigured("refuses the credentials (HTTP 403); check %s_USER and _PASSWORD, or _TOKEN, and what they may access. With ACLs, Redpanda also answers so for a schema id that does not exist", prefix)
	case response.StatusCode == http.StatusConflict:
		return misconfigured("finds the schema incompatible with the subject's: %q; change the schema, or the subject's compatibility level", text)
	case response.StatusCode == http.StatusNotFound && response.ErrorCode/100 != http.StatusNotFound:
		// Not the registry's own 404. A proxy says this while the registry is away.
		text = "HTTP 404 from something that is no registry; check the URL if this lasts"
	case response.StatusCode == http.StatusNotFound:
		return misconfigured("does not have it: %q; register the schema first", text)
	case response.StatusCode < 500 && response.StatusCode != http.StatusRequestTimeout && response.StatusCode != http.StatusTooManyRequests:
		return misconfigured("refuses the request (HTTP %d): %q", response.StatusCode, text)
	default:
		text = fmt.Sprintf("HTTP %d %q", response.StatusCode, text)
	}
	return fmt.Errorf("cannot %s: the schema registry at %s is %w: %s", what, address, codec.ErrUnavailable, text)
}

func refusedTLS(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	op, ok := errors.AsType[*net.OpError](err)
	// crypto/tls has no exported type for the alerts that a server sends.
	rejected := ok && op.Op == "remote error" && (strings.Contains(op.Err.Error(), "certificate") || strings.Contains(op.Err.Error(), "handshake failure"))
	return untrusted || rejected || errors.Is(err, http.ErrSchemeMismatch)
}
