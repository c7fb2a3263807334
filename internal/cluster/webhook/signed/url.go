package signed

import (
	"errors"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/roomd-dev/roomd/internal/base/limits"
)

var errMalformed = errors.New("the URL is malformed: write one such as https://api.example.com/roomd")

// CheckURL refuses a URL that is neither https nor on loopback, unless the way to it is private.
func CheckURL(text string, privateNetwork bool) error {
	if err := limits.CheckSize("the URL", len(text), limits.WebhookURL); err != nil {
		return err
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return errMalformed
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return errors.New("the URL's port must be from 1 to 65535")
	}
	if strings.ContainsAny(text, " #") {
		return errors.New("the URL holds a space or a '#': write them as %20 and %23")
	}
	if u.Scheme == "http" && !privateNetwork && !loopback(u.Hostname()) {
		return errors.New("the URL is http, so others on the way could read what is sent: use https, or say that the network is private with --private-network")
	}
	return nil
}

func loopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

// HasSecrets reports whether Redact would leave out anything that a request needs.
func HasSecrets(text string) bool {
	u, err := url.Parse(text)
	return err != nil || u.User != nil || u.RawQuery != ""
}

// Redact leaves out a URL's login and query, which may be secrets.
func Redact(text string) string {
	u, err := url.Parse(text)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}
