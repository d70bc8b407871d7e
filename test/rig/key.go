package rig

import (
	"crypto/ed25519"
	"encoding/pem"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Key is a fresh Ed25519 key pair.
type Key struct {
	ssh.Signer

	private ed25519.PrivateKey
}

// NewKey makes a key.
func NewKey(t T) Key {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	Must(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	Must(t, err)
	return Key{signer, private}
}

// PEM gives the private key in OpenSSH's format, encrypted unless password is empty.
func (k Key) PEM(t T, password string) string {
	t.Helper()
	block, err := ssh.MarshalPrivateKey(k.private, "")
	if password != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(k.private, "", []byte(password))
	}
	Must(t, err)
	return string(pem.EncodeToMemory(block))
}

// Authorized gives the public key as "TYPE KEY".
func (k Key) Authorized() string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(k.PublicKey())))
}
