// Package signed posts JSON to an operator's URL, signed by the Standard Webhooks scheme.
//
// It makes one try, and knows nothing of events, order or retries. None of its
// errors holds a secret, or a URL's login or query.
package signed

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/roomd-dev/roomd/internal/base/limits"
)

// NewSecret makes a secret in the form that the scheme's libraries take.
func NewSecret() string {
	var key [32]byte
	_, _ = rand.Read(key[:]) // it never fails
	return "whsec_" + base64.StdEncoding.EncodeToString(key[:])
}

// Endpoint is where a message goes.
type Endpoint struct {
	URL string
	// Each of Secrets adds a signature.
	Secrets []string
}

// Sender posts messages, and keeps its connections open between them.
type Sender struct {
	client  http.Client
	timeout time.Duration
}

// NewSender makes a sender that gives each try a time-out, and keeps up to idle connections to a host.
func NewSender(timeout time.Duration, idle int) *Sender {
	transport := &http.Transport{
		Proxy: func(req *http.Request) (*url.URL, error) {
			if req.URL.Scheme != "https" {
				return nil, nil // plain text must stay on the private network
			}
			return http.ProxyFromEnvironment(req)
		},
		MaxIdleConnsPerHost:    idle,
		IdleConnTimeout:        time.Minute,
		TLSHandshakeTimeout:    timeout,
		MaxResponseHeaderBytes: limits.Headers,
		DisableCompression:     true,
	}
	return NewSenderOver(transport, timeout)
}

// NewSenderOver makes a sender whose requests go to a transport, which need not use the network.
func NewSenderOver(transport http.RoundTripper, timeout time.Duration) *Sender {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Sender{client: http.Client{Transport: transport, CheckRedirect: stay}, timeout: timeout}
}

// Close ends the idle connections.
func (s *Sender) Close() { s.client.CloseIdleConnections() }

// ErrSlow is in the error of a try that ran out of time.
var ErrSlow = errors.New("it did not answer")

// StatusError is an answer whose status is not 2xx.
type StatusError int

func (e StatusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("it answered %d %s", int(e), http.StatusText(int(e))))
	if e/100 == 3 {
		text += ", and redirects are not followed"
	}
	return text
}

// Post sends a message once, and returns nil if the answer's status is 2xx.
// Every try of one message must have the same id.
func (s *Sender) Post(ctx context.Context, to Endpoint, id string, body []byte) error {
	answer, err := s.Exchange(ctx, to, id, body, limits.Body) // a connection is used again only after its answer is read
	if err == nil && answer.Status/100 != 2 {
		return StatusError(answer.Status)
	}
	return err
}

// Answer is what an endpoint said.
type Answer struct {
	Status int
	Body   []byte
	// Unread is why Body is not whole, if it is not.
	Unread error
}

// Exchange is Post for a caller that wants the answer, of up to limit bytes. It fails only if none began to come.
func (s *Sender) Exchange(ctx context.Context, to Endpoint, id string, body []byte, limit int) (Answer, error) {
	within := s.timeout
	if deadline, ok := ctx.Deadline(); ok {
		within = min(within, time.Until(deadline).Round(10*time.Millisecond))
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to.URL, bytes.NewReader(body))
	if err != nil {
		return Answer{}, errMalformed
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "roomd")
	// With this, the client repeats a request at once if the server had just closed an idle connection. A nil header is not sent.
	req.Header["Idempotency-Key"] = nil
	if err := sign(req.Header, to.Secrets, id, body); err != nil {
		return Answer{}, err
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return Answer{}, explain(err, within)
	}
	defer resp.Body.Close()
	answer := Answer{Status: resp.StatusCode}
	if answer.Body, err = io.ReadAll(io.LimitReader(resp.Body, int64(limit)+1)); err != nil {
		answer.Unread = errors.New("it broke off, or did not end in time") // the error may name addresses
	} else if len(answer.Body) > limit {
		answer.Unread = fmt.Errorf("it is over %d bytes", limit)
	}
	return answer, nil
}

func explain(err error, within time.Duration) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	switch text := err.Error(); {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w within %s", ErrSlow, within)
	case errors.Is(err, io.EOF):
		return errors.New("it closed the connection without an answer")
	case strings.Contains(text, "malformed"), strings.Contains(text, "Location header"):
		return errors.New("its answer is not valid HTTP") // the error quotes the answer, which may repeat the request
	}
	return err
}

func sign(header http.Header, secrets []string, id string, body []byte) error {
	if strings.Contains(id, ".") {
		return fmt.Errorf("the id %q cannot be signed: the scheme divides what it signs at each '.'", id)
	}
	now := time.Now()
	var signatures []string
	for _, secret := range secrets {
		signer, err := standardwebhooks.NewWebhook(secret)
		if err != nil {
			return errors.New("its secret is malformed: rotate it")
		}
		signature, err := signer.Sign(id, now, body)
		if err != nil {
			return fmt.Errorf("sign %s: %w", id, err)
		}
		signatures = append(signatures, signature)
	}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return nil
}
