package clusters

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"sigs.k8s.io/yaml"

	"github.com/penstock-dev/penstock/internal/fetch/chartrepo"
	"github.com/penstock-dev/penstock/internal/fetch/git"
	"github.com/penstock-dev/penstock/internal/fetch/network"
	"github.com/penstock-dev/penstock/internal/fetch/oci"
	"github.com/penstock-dev/penstock/internal/lib/giturl"
	"github.com/penstock-dev/penstock/internal/offline/checkout"
)

// With Options.Credentials, a fetch uses the login that the user's own tools have for its host, and never one for another.
// Where they have none it is anonymous, and a refusal leaves the source unchecked.

// adviseLogin puts right the advice in a refusal, which is written for a controller and so speaks of the source's Secret.
func (f *fetcher) adviseLogin(err error) error {
	if _, isRefusal := errors.AsType[*network.AuthError](err); !isRefusal {
		return err
	}
	if f.Credentials {
		return fmt.Errorf("%w; that is for the cluster: here no Secret is read, so check your own login", err)
	}
	return fmt.Errorf("%w; that is for the cluster: here no Secret is read, so pass --credentials", err)
}

// gitLogin asks Git's credential helpers, or for SSH takes the first of the usual key files.
func (f *fetcher) gitLogin(ctx context.Context, address giturl.URL) (login git.Credentials) {
	if !f.Credentials {
		return login
	}
	if address.Scheme == "ssh" {
		home, _ := os.UserHomeDir() // without one, no file is found
		login.KnownHosts, _ = checkout.ReadFile(filepath.Join(home, ".ssh", "known_hosts"))
		for _, file := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
			if len(login.Identity) == 0 {
				login.Identity, _ = checkout.ReadFile(filepath.Join(home, ".ssh", file))
			}
		}
		return login
	}
	cmd := exec.CommandContext(ctx, "git", "credential", "fill")
	cmd.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never")
	cmd.Stdin = strings.NewReader(fmt.Sprintf("protocol=%s\nhost=%s\npath=%s\n\n", address.Scheme, address.Host, strings.TrimPrefix(address.EscapedPath(), "/")))
	answer, _ := cmd.Output() // it fails if no helper has a login
	for line := range strings.Lines(string(answer)) {
		switch key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "="); key {
		case "username":
			login.Username = value
		case "password":
			login.Password = value
		}
	}
	return login
}

// registryLogins takes the login of helm registry login, or else that of Docker and its helpers.
func (f *fetcher) registryLogins(address string) oci.Logins {
	host, _, _ := strings.Cut(strings.TrimPrefix(address, "oci://"), "/")
	registry, err := name.NewRegistry(host)
	if !f.Credentials || err != nil {
		return nil
	}
	content, _ := checkout.ReadFile(helmFile("HELM_REGISTRY_CONFIG", "registry", "config.json"))
	if helm, err := config.LoadFromReader(bytes.NewReader(content)); err == nil {
		if login, err := helm.GetAuthConfig(host); err == nil && login.Password != "" {
			return oci.Logins{host: {Username: login.Username, Password: login.Password}}
		}
	}
	authenticator, err := authn.DefaultKeychain.Resolve(registry)
	if err != nil || authenticator == authn.Anonymous {
		return nil
	}
	login, err := authenticator.Authorization()
	if err != nil {
		return nil
	}
	return oci.Logins{host: *login}
}

// chartLogin gives what a HelmRepository's Secret would hold.
func (f *fetcher) chartLogin(from chartrepo.Repository) map[string][]byte {
	if !f.Credentials {
		return nil
	}
	if from.IsOCI() {
		logins := f.registryLogins(from.URL)
		encoded, err := json.Marshal(map[string]oci.Logins{"auths": logins}) //nolint:gosec // it is a pull Secret, and stays in memory
		if err != nil || logins == nil {
			return nil
		}
		return map[string][]byte{".dockerconfigjson": encoded}
	}
	var added struct {
		Repositories []struct{ URL, Username, Password string }
	}
	content, _ := checkout.ReadFile(helmFile("HELM_REPOSITORY_CONFIG", "repositories.yaml"))
	_ = yaml.Unmarshal(content, &added) // what does not parse has no logins
	for _, r := range added.Repositories {
		if r.Username != "" && strings.TrimSuffix(r.URL, "/") == strings.TrimSuffix(from.URL, "/") {
			return map[string][]byte{"username": []byte(r.Username), "password": []byte(r.Password)}
		}
	}
	return nil
}

// helmFile gives the path of one of Helm's settings files, which a variable may name.
func helmFile(variable string, parts ...string) string {
	dir, _ := os.UserConfigDir() // without one, no file is found
	if runtime.GOOS == "darwin" {
		dir = filepath.Join(filepath.Dir(dir), "Preferences")
	}
	dir = cmp.Or(os.Getenv("HELM_CONFIG_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), dir), "helm"))
	return cmp.Or(os.Getenv(variable), filepath.Join(dir, filepath.Join(parts...)))
}
