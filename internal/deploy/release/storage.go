package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/penstock-dev/penstock/internal/deploy/apply"
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/kube"
)

const (
	progressAnnotation = "penstock.dev/progress"
	// requestTimeout bounds a request to storage, and is the least that a step's requests get together.
	requestTimeout = 30 * time.Second
	// maxRecord bounds what a stored Secret may unpack to.
	maxRecord = 64 << 20
	// maxRecordValues bounds the JSON values in it, which take far more memory than text.
	maxRecordValues = 500_000
)

// Revision is what a stored record's metadata says.
type Revision struct {
	Version int
	Status  Status

	resourceVersion string
}

// Cache keeps a release's newest Secret, so that a run which finds it unchanged need not read it.
type Cache struct {
	key    string
	secret *corev1.Secret
}

// Storage is the Secrets of one release.
type Storage struct {
	client          kube.Client
	namespace, name string
	cache           *Cache
	// displaced is what cache held before a newer revision was saved, which is then to be marked as superseded.
	displaced Cache
	// Revisions is what is stored, oldest first.
	Revisions []Revision
	// Written, if set, is told of each record after it is saved.
	Written func(*Record)
}

// Open lists a release's revisions.
func Open(ctx context.Context, client kube.Client, namespace, name string, cache *Cache) (*Storage, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	s := &Storage{client: client, namespace: namespace, name: name, cache: cache}
	secrets, err := client.ListMetadata(ctx, kube.NewAddress("v1", "Secret", namespace, ""), "owner=helm,name="+name)
	if apply.LacksPermission(err) {
		return nil, fmt.Errorf("reading Helm's storage: %w; let the account manage Secrets there, or set spec.storageNamespace", err)
	} else if err != nil {
		return nil, fmt.Errorf("reading Helm's storage: %w", err)
	}
	for _, secret := range secrets {
		if version, err := strconv.Atoi(secret.Labels["version"]); err == nil && secret.Name == s.ref(version).Name {
			s.note(Revision{version, Status(secret.Labels["status"]), secret.ResourceVersion})
		}
	}
	return s, nil
}

func (s *Storage) ref(version int) kube.Address {
	return kube.NewAddress("v1", "Secret", s.namespace, fmt.Sprintf("sh.helm.release.v1.%s.v%d", s.name, version))
}

func (s *Storage) find(version int) (int, bool) {
	return slices.BinarySearchFunc(s.Revisions, version, func(r Revision, version int) int { return r.Version - version })
}

func (s *Storage) note(r Revision) {
	at, found := s.find(r.Version)
	if found {
		s.Revisions[at] = r
	} else {
		s.Revisions = slices.Insert(s.Revisions, at, r)
	}
}

// Has reports whether a revision is stored.
func (s *Storage) Has(version int) bool {
	_, found := s.find(version)
	return found
}

// Newest gives the number of the last revision, or 0.
func (s *Storage) Newest() int {
	if len(s.Revisions) == 0 {
		return 0
	}
	return s.Revisions[len(s.Revisions)-1].Version
}

// AtRest reports whether the last revision, if there is one, is deployed or uninstalled.
func (s *Storage) AtRest() bool {
	last := len(s.Revisions) - 1
	return last < 0 || s.Revisions[last].Status == Deployed || s.Revisions[last].Status == Uninstalled
}

// LastDeployed gives the number of the newest deployed revision, or 0.
func (s *Storage) LastDeployed() int {
	for _, r := range slices.Backward(s.Revisions) {
		if r.Status == Deployed {
			return r.Version
		}
	}
	return 0
}

func (s *Storage) cacheKey(version int, resourceVersion string) string {
	return fmt.Sprint(s.client.Identity(), s.ref(version), " ", resourceVersion)
}

// Get reads a revision. It gives nil for one that is not stored.
func (s *Storage) Get(ctx context.Context, version int) (*Record, error) {
	at, found := s.find(version)
	if !found {
		return nil, nil
	}
	var secret *corev1.Secret
	switch s.cacheKey(version, s.Revisions[at].resourceVersion) {
	case s.cache.key:
		secret = s.cache.secret
	case s.displaced.key:
		secret = s.displaced.secret
	default:
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		secret = new(corev1.Secret)
		data, err := s.client.GetRaw(ctx, s.ref(version))
		if err == nil {
			err = json.Unmarshal(data, secret)
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", s.ref(version), err)
		}
		s.keep(version, secret)
	}
	record, err := decode(secret)
	if err == nil && (record.Name != s.name || record.Version != version) {
		err = errors.New("it holds another revision")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a Helm release: %w; delete it", s.ref(version), err)
	}
	return record, nil
}

func (s *Storage) keep(version int, secret *corev1.Secret) {
	if version == s.Newest() {
		if s.cache.secret != nil && s.cache.secret.Name != secret.Name {
			s.displaced = *s.cache
		}
		secret.ManagedFields = nil
		*s.cache = Cache{s.cacheKey(version, secret.ResourceVersion), secret}
	}
}

// Save creates or updates a revision. It fails if somebody else has written it meanwhile.
func (s *Storage) Save(ctx context.Context, r *Record) error {
	secret, err := s.encode(r)
	if err != nil {
		return err
	}
	body := kube.Body{Verb: http.MethodPut, Brief: true}
	if !r.IsStored() {
		body.Verb = http.MethodPost
	}
	body.Data, err = json.Marshal(secret)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := s.client.Send(ctx, s.ref(r.Version), body, kube.Write{Manager: flux.HelmManager})
	if err != nil {
		return &StorageError{fmt.Errorf("writing %s: %w", s.ref(r.Version), err)}
	}
	r.resourceVersion, r.labels, secret.ResourceVersion = response.ResourceVersion, secret.Labels, response.ResourceVersion
	s.note(Revision{r.Version, r.Info.Status, r.resourceVersion})
	s.keep(r.Version, secret)
	if s.Written != nil {
		s.Written(r)
	}
	return nil
}

// manifestOf gives the Secret that Save would create for a new revision.
func (s *Storage) manifestOf(r *Record) (kube.Manifest, error) {
	secret, err := s.encode(r)
	if err != nil {
		return kube.Manifest{}, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(secret)
	if err != nil {
		return kube.Manifest{}, err
	}
	return kube.NewManifest(content)
}

// StorageError is a record, or the owner's status, that could not be written. The action has not failed, and can be resumed.
type StorageError struct{ error }

// Interruption gives a StorageError.
func Interruption(cause error) error { return &StorageError{cause} }

func (e *StorageError) Unwrap() error { return e.error }

// remove deletes revisions.
func (s *Storage) remove(ctx context.Context, revisions []Revision) error {
	for _, r := range slices.Clone(revisions) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		err := s.client.Delete(ctx, s.ref(r.Version), metav1.DeleteOptions{})
		cancel()
		if err != nil && !kube.Gone(err) {
			return &StorageError{fmt.Errorf("deleting %s: %w", s.ref(r.Version), err)}
		}
		s.Revisions = slices.DeleteFunc(s.Revisions, func(other Revision) bool { return other.Version == r.Version })
	}
	return nil
}

// trim keeps the newest revisions, and always the deployed one and lastGood. Zero keeps all.
func (s *Storage) trim(ctx context.Context, keep, lastGood int) error {
	essential := []int{s.LastDeployed(), s.Newest(), lastGood}
	spare := slices.DeleteFunc(slices.Clone(s.Revisions), func(r Revision) bool { return slices.Contains(essential, r.Version) })
	excess := min(len(s.Revisions)-keep, len(spare))
	if keep <= 0 || excess <= 0 {
		return nil
	}
	return s.remove(ctx, spare[:excess])
}
