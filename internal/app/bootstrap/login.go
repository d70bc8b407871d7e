package bootstrap

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/fetch/git"
	"github.com/penstock-dev/penstock/internal/fetch/network"
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/validation"
)

// Credentials are what the user has given, under the keys of a source's Secret.
type Credentials map[string][]byte

// publicKey is in the Secret only for a deploy key that bootstrap has made.
const publicKey = "identity.pub"

// logIn finds credentials that the server accepts: the user's, those of an earlier run, or a new deploy key.
func (r *run) logIn(ctx context.Context) error {
	stored, err := r.read(ctx, secretRef)
	if err != nil {
		return err
	}
	r.secret = map[string][]byte{}
	// The credentials of another server must not be sent to this one.
	if r.secretIsInUse || stored.Annotation(hostAnnotation) == r.url.Address() {
		maps.Copy(r.secret, flux.StoredData(stored))
	} else if stored != nil && stored.Annotation(hostAnnotation) == "" {
		r.secretHasUnknownHost = true
	}
	if r.Credentials["identity"] != nil {
		delete(r.secret, publicKey)
		delete(r.secret, "password")
	}
	maps.Copy(r.secret, r.Credentials)
	if r.url.Scheme != "ssh" {
		if r.Credentials["identity"] != nil {
			return errors.New("--private-key-file needs an ssh:// URL")
		}
		return nil
	}
	if r.Credentials["username"] != nil {
		return errors.New("a token needs an https:// URL; for an ssh:// one, pass --private-key-file, or nothing to have a deploy key made")
	}
	if r.secret["known_hosts"] == nil {
		if err := r.trustHost(ctx); err != nil {
			return err
		}
	}
	if r.secret["identity"] == nil {
		if err := r.makeDeployKey(ctx); err != nil {
			return err
		}
	}
	if r.secret[publicKey] == nil {
		return nil
	}
	return r.awaitDeployKey(ctx)
}

func (r *run) trustHost(ctx context.Context) error {
	key, err := git.HostKey(ctx, r.url)
	if err != nil {
		return err
	}
	if !r.Confirm(fmt.Sprintf("%s has the %s host key %s.\nIs that the one which its operator publishes?", r.url.Address(), key.Type(), ssh.FingerprintSHA256(key))) {
		return errors.New("the host key was not confirmed, and nothing was changed; answer y, or pass --known-hosts-file")
	}
	r.secret["known_hosts"] = []byte(knownhosts.Line([]string{r.url.Address()}, key) + "\n")
	return nil
}

// makeDeployKey stores the key at once, so that a later run shows the same one.
func (r *run) makeDeployKey(ctx context.Context) error {
	if r.secretHasUnknownHost {
		return fmt.Errorf("a new deploy key would replace the credentials in %s; pass --private-key-file, or delete that Secret", secretRef)
	}
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	block, blockErr := ssh.MarshalPrivateKey(private, "")
	signer, signerErr := ssh.NewSignerFromKey(private)
	if err := errors.Join(blockErr, signerErr); err != nil {
		return err
	}
	r.secret["identity"], r.secret[publicKey] = pem.EncodeToMemory(block), ssh.MarshalAuthorizedKey(signer.PublicKey())
	return r.storeSecret(ctx)
}

func (r *run) awaitDeployKey(ctx context.Context) error {
	hasAsked := false
	err := wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(ctx context.Context) (bool, error) {
		remote, err := r.remote()
		if err != nil {
			return false, err
		}
		session, err := remote.Open(ctx)
		if err == nil {
			session.Close()
		}
		if err == nil || errors.Is(err, git.ErrEmpty) {
			return true, nil
		}
		if !errors.Is(err, git.ErrKeyRefused) {
			return false, err
		}
		if !hasAsked {
			r.say("Add this deploy key to the repository, with the right to write. It goes on once the server takes it:\n%s", r.secret[publicKey])
		}
		hasAsked = true
		return false, nil
	})
	if err != nil && hasAsked && ctx.Err() != nil {
		return errors.New("the server has not taken the deploy key yet; add it, and run the command again")
	}
	return err
}

func (r *run) remote() (git.Remote, error) {
	tls, err := network.TLSFromSecret(r.secret)
	if err != nil {
		return git.Remote{}, fmt.Errorf("--ca-file: %w", err)
	}
	return git.Remote{URL: r.url, Credentials: git.CredentialsFromSecret(r.secret), Network: network.Network{TLS: tls}, Limits: artifact.DefaultLimits()}, nil
}

// hostAnnotation says which server the Secret's credentials are for.
const hostAnnotation = "penstock.dev/host"

// storeSecret writes the credentials to the cluster alone. They are never committed.
func (r *run) storeSecret(ctx context.Context) error {
	if len(r.secret) == 0 {
		return nil
	}
	namespace, err := r.read(ctx, kube.AddressOf(rootNamespace()))
	if err == nil && namespace == nil {
		err = r.apply(ctx, rootNamespace())
	}
	if err != nil {
		return err
	}
	data := map[string]any{}
	for key, value := range r.secret {
		data[key] = base64.StdEncoding.EncodeToString(value)
	}
	return r.apply(ctx, validation.Object{
		"apiVersion": "v1", "kind": validation.Secret.Name, "data": data,
		"metadata": map[string]any{"namespace": rootName, "name": rootName, "annotations": map[string]any{hostAnnotation: r.url.Address()}},
	})
}
