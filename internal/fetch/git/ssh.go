package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/penstock-dev/penstock/internal/fetch/network"
	"github.com/penstock-dev/penstock/internal/lib/sshcred"
)

// sshServer is git-upload-pack or git-receive-pack at the far end of an SSH session.
type sshServer struct {
	conn      net.Conn
	stdin     io.WriteCloser
	stdout    io.Reader
	complaint chan string
	requested bool
}

func dialSSH(ctx context.Context, r Remote, doing *string) (*sshServer, error) {
	address := r.URL.Address()
	*doing = "the key was decrypted"
	config, err := sshConfig(ctx, r)
	if err != nil {
		return nil, &network.AuthError{Err: err}
	}
	*doing = "connecting"
	conn, err := r.Network.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	*doing = "starting the SSH handshake"
	checkHostKey := config.HostKeyCallback
	trusted := make(chan struct{}, 1)
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		// Behind a proxy the peer's address says nothing, so only the name counts.
		if err := checkHostKey(address, &net.TCPAddr{}, key); err != nil {
			return &network.AuthError{Err: fmt.Errorf("the host's key (%s) is not one that known_hosts trusts; %s",
				ssh.FingerprintSHA256(key), sshcred.KeyscanFix(address))}
		}
		select {
		case trusted <- struct{}{}:
		default:
		}
		return nil
	}
	client, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if err != nil {
		if len(trusted) > 0 {
			*doing = "authenticating over SSH"
		}
		return nil, handshakeError(err, config.User, address)
	}
	*doing = "starting " + r.service()
	return startService(conn, ssh.NewClient(client, channels, requests), r.service(), r.URL.Path)
}

// ErrKeyRefused is an SSH server that does not know the key.
var ErrKeyRefused = errors.New("the server refused the key")

func handshakeError(err error, user, address string) error {
	var mismatch *ssh.AlgorithmNegotiationError
	switch {
	case strings.Contains(err.Error(), "unable to authenticate"): // the library has no type for it
		return &network.AuthError{Err: fmt.Errorf("%w for user %q; add its public half as a deploy key, and check the user in the URL", ErrKeyRefused, user)}
	case errors.As(err, &mismatch) && mismatch.What == "host key":
		return &network.AuthError{Err: errors.New("the host has no key of a type that known_hosts lists; " + sshcred.KeyscanFix(address))}
	}
	return err
}

func sshConfig(ctx context.Context, r Remote) (*ssh.ClientConfig, error) {
	if len(r.Credentials.Identity) == 0 {
		return nil, errors.New("an ssh:// URL needs a Secret with identity and known_hosts")
	}
	key, err := sshcred.ParseKey(r.Credentials.Identity)
	if err != nil {
		return nil, err
	}
	signer, err := key.Unlock(ctx, []byte(r.Credentials.Password))
	if err != nil {
		return nil, err
	}
	address := r.URL.Address()
	hosts, err := hostKeys(r.Credentials.KnownHosts, address)
	if err != nil {
		return nil, err
	}
	return &ssh.ClientConfig{
		User:            cmp.Or(r.URL.User.Username(), "git"), // as in Flux, the Secret's username is only for HTTP
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyCallback: hosts.HostKeyCallback(),
		// Left to itself the library prefers ECDSA, and fails a file that lists only another type.
		HostKeyAlgorithms: hostKeyAlgorithms(hosts, address),
	}, nil
}

func hostKeyAlgorithms(hosts *knownhosts.HostKeyDB, address string) []string {
	algorithms := hosts.HostKeyAlgorithms(address)
	for _, key := range hosts.HostKeys(address) {
		if key.Cert { // an authority of one type may sign host keys of any
			return append(algorithms, ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01,
				ssh.CertAlgoECDSA521v01, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01)
		}
	}
	return algorithms
}

func hostKeys(content []byte, address string) (*knownhosts.HostKeyDB, error) {
	parsed, err := sshcred.ParseKnownHosts(content, address)
	if err != nil {
		return nil, err
	}
	entries, err := parsed.For(address)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "known_hosts-") // the library reads only files
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(entries)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return knownhosts.NewDB(file.Name())
}

func startService(conn net.Conn, client *ssh.Client, service, path string) (*sshServer, error) {
	session, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	stdin, inErr := session.StdinPipe()
	stdout, outErr := session.StdoutPipe()
	stderr, errErr := session.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return nil, err
	}
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	if err := session.Start(service + " '" + strings.ReplaceAll(path, "'", `'\''`) + "'"); err != nil {
		return nil, err
	}
	s := &sshServer{conn: conn, stdin: stdin, stdout: stdout, complaint: make(chan string, 1)}
	go func() {
		s.complaint <- network.Excerpt(stderr)
		_, _ = io.Copy(io.Discard, stderr)
	}()
	return s, nil
}

func (s *sshServer) advertisement() (io.Reader, error) { return s.stdout, nil }

func (s *sshServer) request(body []byte) (io.Reader, error) {
	s.requested = true
	if _, err := s.stdin.Write(body); err != nil {
		return nil, err
	}
	_ = s.stdin.Close() // a server that has answered already may be gone
	return s.stdout, nil
}

// explain prefers what the server printed, such as "Repository not found".
func (s *sshServer) explain(err error) error {
	select {
	case said := <-s.complaint:
		if said != "" {
			return fmt.Errorf("the server said: %s", said)
		}
	case <-time.After(200 * time.Millisecond):
	}
	return err
}

// hangUp tells the server that nothing is wanted, which keeps errors out of its log.
func (s *sshServer) hangUp() {
	if !s.requested {
		s.requested = true
		// A server that grants no window would block the write for good.
		defer time.AfterFunc(200*time.Millisecond, func() { _ = s.conn.Close() }).Stop()
		_, _ = s.stdin.Write([]byte("0000"))
	}
}
