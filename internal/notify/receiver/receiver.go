// Package receiver serves the webhooks of Receivers. A request that proves itself
// asks for a run of each of the Receiver's resources.
package receiver

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/penstock-dev/penstock/internal/fetch/network"
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/judge"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/validation"
)

const (
	maxBody = 3 << 20
	// These bound the requests to one Receiver, on one replica.
	requestsPerSecond = 10
	requestBurst      = 50
	requestTimeout    = 30 * time.Second
)

// Server answers on every replica. It must not be copied.
type Server struct {
	Receivers *kube.Mirror
	// Client must be able to write from a standby too.
	Client               kube.Client
	Judge                *judge.Judge
	NoCrossNamespaceRefs bool

	mu       sync.Mutex // guards limiters
	limiters *lru.Cache
}

// ServeHTTP gives Flux's statuses. The cause of a refusal goes to the log, since the sender is not yet trusted.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	receiver := s.find(r.URL.Path)
	if receiver == nil {
		http.NotFound(w, r)
		return
	}
	if !s.limiter(receiver.Ref()).Allow() {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "too many requests", http.StatusTooManyRequests)
		return
	}
	status, err := s.handle(w, r, receiver)
	if err != nil {
		log.Log.Error(err, "a webhook failed", "receiver", receiver.Ref().String(), "status", status)
		http.Error(w, http.StatusText(status), status)
	}
}

// find compares in constant time, because for several types the path is the only secret.
func (s *Server) find(path string) (found validation.Object) {
	for _, receiver := range s.Receivers.List("") {
		own := receiver.String("status.webhookPath")
		if own != "" && equal(own, path) {
			found = receiver
		}
	}
	return found
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func (s *Server) limiter(id kube.ID) *rate.Limiter {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limiters == nil {
		s.limiters = lru.New(4096)
	}
	cached, _ := s.limiters.Get(id)
	limiter, isCached := cached.(*rate.Limiter)
	if !isCached {
		limiter = rate.NewLimiter(requestsPerSecond, requestBurst)
		s.limiters.Add(id, limiter)
	}
	return limiter
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request, receiver validation.Object) (status int, err error) {
	isReady := slices.ContainsFunc(receiver.Maps("status.conditions"), func(c validation.Object) bool {
		return c.String("type") == meta.ReadyCondition && c.String("status") == "True"
	})
	if !isReady || receiver.Bool("spec.suspend") {
		return http.StatusServiceUnavailable, errors.New("the Receiver is suspended or not ready")
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(requestTimeout)) // a real connection has one
	p := &push{receiver: receiver, header: r.Header, network: network.Network{Allow: s.Judge.AllowHosts(receiver.Ref())}}
	p.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if errors.As(err, new(*http.MaxBytesError)) {
		return http.StatusRequestEntityTooLarge, errors.New("the body is over 3 MiB")
	}
	if err != nil {
		return http.StatusBadRequest, fmt.Errorf("reading the body: %w", err)
	}

	// A sender that stops waiting must not leave half of the resources asleep.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), requestTimeout)
	defer cancel()
	if name := receiver.String("spec.secretRef.name"); name != "" {
		secret, err := s.Client.Get(ctx, kube.NewAddress("v1", "Secret", receiver.Namespace(), name))
		if err != nil {
			return http.StatusInternalServerError, fmt.Errorf("reading its Secret: %w", err)
		}
		p.secret = flux.StoredData(secret)
	}
	if err := p.verify(ctx); err != nil {
		return http.StatusBadRequest, err
	}
	if err := s.wakeAll(ctx, p); err != nil {
		return http.StatusInternalServerError, err
	}
	return http.StatusOK, nil
}
