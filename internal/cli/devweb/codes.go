package devweb

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// CodeLife is how long a link may wait to be opened.
	CodeLife = 10 * time.Minute
	// maxCodes bounds the unused codes. The oldest are dropped.
	maxCodes = 64

	linkTimeout = 10 * time.Second
)

type code struct {
	Code      string    `json:"code"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// codes stand in for an operator's token in links, which end up in terminals and browsers' histories.
type codes struct {
	mu     sync.Mutex
	unused []code // oldest first
}

func (c *codes) issue(now time.Time) code {
	c.mu.Lock()
	defer c.mu.Unlock()
	fresh := code{Code: rand.Text(), ExpiresAt: now.Add(CodeLife)}
	c.unused = append(c.unused[max(0, len(c.unused)+1-maxCodes):], fresh)
	return fresh
}

// redeem uses a code up, and reports whether it was good.
func (c *codes) redeem(given string, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := slices.IndexFunc(c.unused, func(known code) bool { return subtle.ConstantTimeCompare([]byte(known.Code), []byte(given)) == 1 })
	if at < 0 {
		return false
	}
	expires := c.unused[at].ExpiresAt
	c.unused = slices.Delete(c.unused, at, at+1)
	return now.Before(expires)
}

// Link signs one browser in as an operator.
type Link struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// NewLink gets a link to a page of the dev router at addr. The token is an operator's.
func NewLink(ctx context.Context, addr, token, page string) (Link, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+addr+"/dev/codes", nil)
	if err != nil {
		return Link{}, err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	direct := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: linkTimeout}
	resp, err := direct.Do(req)
	if err != nil {
		return Link{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBody))
	if err != nil {
		return Link{}, err
	}
	var got code
	if resp.StatusCode != http.StatusOK || json.Unmarshal(body, &got) != nil {
		return Link{}, fmt.Errorf("%s answered %s: %.200q", addr, resp.Status, body)
	}
	// A browser never sends the fragment to a server.
	return Link{URL: "http://" + addr + page + "#code=" + got.Code, ExpiresAt: got.ExpiresAt}, nil
}
