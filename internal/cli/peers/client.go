package peers

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

const (
	// askTimeout is how long a machine gets to give its status, before it counts as down.
	askTimeout = 2 * time.Second
	// callTimeout is for a call that has the other machine ask in turn.
	callTimeout = 3 * askTimeout
	maxMessage  = 1 << 20
)

var errSilent = errors.New("it is off or busy, or a firewall is in the way")

// client calls other machines.
type client struct{ http *http.Client }

func newClient(certificates *secure.Folder) client {
	return client{&http.Client{Transport: &http.Transport{TLSClientConfig: certificates.Client(), IdleConnTimeout: time.Second}}}
}

// call returns an error whose text is the same at each try, so that a log need hold it only once.
func (c client) call(ctx context.Context, to Peer, path string, request, response any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+to.String()+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	resp, err := c.http.Do(req)
	if err == nil {
		defer resp.Body.Close()
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxMessage))
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return mismatch{fmt.Errorf("%s has another secret than this machine: give all the same one", to)}
	} else if failed, ok := errors.AsType[*net.OpError](err); ok && !failed.Timeout() {
		err = failed.Err
	} else if err != nil && ctx.Err() != nil {
		err = errSilent
	}
	if err != nil {
		return fmt.Errorf("%s does not answer: %w", to, err)
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s says: %s", to, strings.TrimSpace(string(body)))
	}
	return json.Unmarshal(body, response)
}

// ask asks machines for their status, all at once.
func (c client) ask(ctx context.Context, own Record, machines ...Peer) []Answer {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answers := make([]Answer, len(machines))
	var asking sync.WaitGroup
	for i, p := range machines {
		asking.Go(func() {
			answer := Answer{Peer: p}
			answer.Err = c.call(ctx, p, statusPath, nil, &answer.Status)
			answers[i] = answer.vet(own)
		})
	}
	asking.Wait()
	return answers
}

// Ask asks every machine of the folder's cluster for its status. That needs no majority.
func (f Folder) Ask(ctx context.Context) ([]Answer, error) {
	record, err := f.Record()
	if err != nil {
		return nil, err
	} else if record.Cluster == "" {
		return nil, fmt.Errorf("%s is of no cluster of three machines: start one with roomd serve --peers, whose log says what it waits for", f)
	}
	list, err := ParseList(strings.Split(record.Peers, ","))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", f.recordFile(), err)
	}
	certificates, err := secure.Open(f.controlTLS(), secure.Link)
	if err != nil {
		return nil, err
	}
	c := newClient(certificates)
	defer c.http.CloseIdleConnections()
	return c.ask(ctx, record, list...), nil
}
