// Package providers sends one event to one service. Each type of Provider has a file, which
// registers itself. When to send, and when to try again, is for package dispatch.
package providers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/penstock-dev/penstock/internal/fetch/identity"
	"github.com/penstock-dev/penstock/internal/fetch/network"
	"github.com/penstock-dev/penstock/internal/flux/alerting"
	"github.com/penstock-dev/penstock/internal/flux/redact"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/notify/events"
	"github.com/penstock-dev/penstock/validation"
)

// Target is a Provider, with what its Secrets hold.
type Target struct {
	Provider validation.Object
	// Secret is the data of spec.secretRef.
	Secret  map[string][]byte
	Network network.Network
	// Identity logs in to the services of Azure and Google.
	Identity identity.Identity
}

// Message is an event on its way through one Alert.
type Message struct {
	events.Event

	Alert validation.Object
	// HoldsUntil is set for a failure that is followed until it ends. While it lasts, this is a
	// time before which it will be sent again. For one that has ended, it is when it did.
	HoldsUntil time.Time
	Ended      bool
}

// Error is a delivery that failed. Its text holds no address and no credential.
type Error struct {
	Text string
	// Lasting is set if sending the same again cannot help.
	Lasting bool
	// Status is the HTTP status of the answer, if there was one.
	Status int
	// RetryAfter is the pause that the service asked for.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Text }

func lasting(format string, args ...any) error {
	return &Error{Text: fmt.Sprintf(format, args...), Lasting: true}
}

// loginFailed gives the failure to get a cloud's token, or nil for nil. Trying again may help, unless there is no identity.
func loginFailed(err error) error {
	if err == nil {
		return nil
	}
	return &Error{Text: err.Error(), Lasting: errors.Is(err, identity.ErrNone)}
}

// sendFunc delivers a message to one type of service.
type sendFunc func(context.Context, *service, Message) error

var registry = map[string]sendFunc{}

// Send makes one attempt. The error is an *Error. ctx must have a deadline.
func Send(ctx context.Context, t Target, m Message) error {
	ctx, cancel := context.WithCancel(ctx) // which closes the sockets
	defer cancel()
	s := &service{Target: t}
	err := s.deliver(ctx, m)
	if err == nil {
		return nil
	}
	failure := Error{Text: err.Error()}
	if known, ok := errors.AsType[*Error](err); ok {
		failure = *known
	}
	failure.Text = redact.Text(failure.Text, s.secrets())
	return &failure
}

// service is a Target during one attempt.
type service struct {
	Target

	url     *url.URL
	headers map[string]string
	// direct is set for a service in the cluster, to which no proxy applies.
	direct bool
}

func (s *service) deliver(ctx context.Context, m Message) error {
	name := s.Provider.String("spec.type")
	send := registry[name]
	if send == nil {
		return lasting("the type %s is not supported by Penstock; use another, or run Flux's notification-controller", name)
	}
	needs, _ := alerting.TypeOf(name)
	var err error
	s.url, err = needs.ParseAddress(s.address())
	if err != nil {
		return lasting("%v; correct spec.address, or address in the Secret", err)
	}
	if headers := s.Secret["headers"]; manifest.Unmarshal(headers, &s.headers) != nil {
		return lasting("headers in the Secret is not a YAML map")
	}
	return send(ctx, s, m)
}

// entry gives a value of the Secret, without the final newline that a file gives it.
func (s *service) entry(key string) string { return strings.TrimSpace(string(s.Secret[key])) }

func (s *service) address() string {
	return cmp.Or(s.entry("address"), s.Provider.String("spec.address"))
}
func (s *service) channel() string { return s.Provider.String("spec.channel") }
func (s *service) token() string   { return s.entry("token") }

func (s *service) username() string {
	return cmp.Or(s.entry("username"), s.Provider.String("spec.username"))
}

// secrets gives what no error may quote. A webhook's address is itself a credential.
func (s *service) secrets() []string {
	values := []string{s.address(), s.token(), s.entry("password")}
	addresses := append(alerting.NATSServers(s.address()), fmt.Sprint(s.url))
	for _, address := range addresses {
		if u, err := url.Parse(address); err == nil {
			values = append(values, u.Host, u.Hostname(), u.Path, u.RawQuery)
		}
	}
	for _, value := range s.headers {
		values = append(values, value)
	}
	return values
}
