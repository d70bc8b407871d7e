package source

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/proxy"

	"github.com/penstock-dev/penstock/internal/giturl"
)

// Network says how a source reaches its remote.
type Network struct {
	TLS *tls.Config
	// Proxy is the source's own proxy. Without one, HTTP obeys the process's environment.
	Proxy *url.URL
	// Allow, if set, is asked before each URL is contacted, redirects included.
	Allow func(*url.URL) error
}

// TLSFromSecret reads ca.crt, tls.crt and tls.key, or their older names. The CA
// is trusted beside the system's. It gives nil if there are none.
func TLSFromSecret(data map[string][]byte) (*tls.Config, error) {
	first := func(name, older string) []byte {
		if len(data[name]) > 0 {
			return data[name]
		}
		return data[older]
	}
	ca, cert, key := first("ca.crt", "caFile"), first("tls.crt", "certFile"), first("tls.key", "keyFile")
	if len(ca)+len(cert)+len(key) == 0 {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if len(ca) > 0 {
		if config.RootCAs, _ = x509.SystemCertPool(); config.RootCAs == nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return config, ErrBadCA
		}
	}
	if len(cert)+len(key) > 0 {
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("tls.crt and tls.key must be a PEM certificate and its own key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// ErrBadCA is a CA entry that holds no certificate.
var ErrBadCA = errors.New("ca.crt holds no PEM certificate; store the CA's certificate, from BEGIN to END")

// ProxyFromSecret reads address, username and password.
func ProxyFromSecret(data map[string][]byte) (*url.URL, error) {
	address, err := giturl.ParseAs(strings.TrimSpace(string(data["address"])), "http", "https", "socks5", "socks5h")
	if err != nil {
		return nil, fmt.Errorf("the proxy's address: %w", err)
	}
	if len(data["username"]) > 0 {
		address.User = url.UserPassword(string(data["username"]), string(data["password"]))
	}
	return address, nil
}

// Check asks Allow, if there is one.
func (n Network) Check(u *url.URL) error {
	if n.Allow == nil {
		return nil
	}
	return n.Allow(u)
}

// Transport gives a transport for one operation. Every socket that it opens is
// closed when ctx ends, whatever it is doing, so the caller must end ctx.
func (n Network) Transport(ctx context.Context) *http.Transport {
	transport := &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		TLSClientConfig:   n.TLS.Clone(),
		ForceAttemptHTTP2: true,
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			return dial(ctx, address)
		},
	}
	if n.Proxy != nil {
		transport.Proxy = http.ProxyURL(n.Proxy)
	}
	return transport
}

// Client gives an HTTP client on Transport. It follows redirects, but never from
// https to http, and sends credentials only to the origin that they are for.
func (n Network) Client(ctx context.Context) *http.Client {
	return &http.Client{
		Transport: n.Transport(ctx),
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			switch {
			case len(via) >= 10:
				return errors.New("stopped after 10 redirects")
			case via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
				return errors.New("refusing a redirect from https to http")
			case !SameOrigin(next.URL, via[0].URL):
				next.Header.Del("Authorization")
			}
			return n.Check(next.URL)
		},
	}
}

// SameOrigin reports whether credentials for b may go to a: the same host and
// port, or the same host on moving from http to https on default ports.
func SameOrigin(a, b *url.URL) bool {
	upgraded := a.Scheme == "https" && b.Scheme == "http" && a.Port() == "" && b.Port() == ""
	return strings.EqualFold(a.Hostname(), b.Hostname()) &&
		(upgraded || a.Scheme == b.Scheme && strings.EqualFold(giturl.URL{URL: a}.Address(), giturl.URL{URL: b}.Address()))
}

// dial gives a connection that is closed when ctx ends.
func dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	return conn, err
}

type dialFunc func(address string) (net.Conn, error)

func (d dialFunc) Dial(_, address string) (net.Conn, error) { return d(address) }

// Dial opens a TCP stream, through the source's proxy if it has one. It is closed when ctx ends.
func (n Network) Dial(ctx context.Context, address string) (net.Conn, error) {
	switch {
	case n.Proxy == nil:
		return dial(ctx, address)
	case strings.HasPrefix(n.Proxy.Scheme, "socks5"):
		socks, err := proxy.FromURL(n.Proxy, dialFunc(func(address string) (net.Conn, error) { return dial(ctx, address) }))
		if err != nil {
			return nil, err
		}
		return socks.Dial("tcp", address)
	}
	conn, err := dial(ctx, giturl.URL{URL: n.Proxy}.Address())
	if err != nil {
		return nil, err
	}
	if n.Proxy.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: n.Proxy.Hostname(), MinVersion: tls.VersionTLS12})
	}
	return tunnel(conn, address, n.Proxy.User)
}

func tunnel(conn net.Conn, address string, user *url.Userinfo) (net.Conn, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the proxy refused the connection: %s", response.Status)
	}
	return bufferedConn{conn, reader}, nil
}

type bufferedConn struct {
	net.Conn
	reader io.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// Excerpt gives the start of what a server said, on one line, fit for a status.
func Excerpt(r io.Reader) string {
	text, _ := io.ReadAll(io.LimitReader(r, 300))
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(string(text), ""), func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsGraphic(r)
	}), " ")
}

// AuthError is a credential that cannot be used or that the server refused.
type AuthError struct{ Err error }

func (e *AuthError) Error() string { return e.Err.Error() }
func (e *AuthError) Unwrap() error { return e.Err }
