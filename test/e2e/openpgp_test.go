package e2e

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/penstock-dev/penstock/test/rig"
)

func newPGPKey(t *testing.T) *openpgp.Entity {
	t.Helper()
	entity, err := openpgp.NewEntity("Test", "", "test@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	rig.Must(t, err)
	return entity
}

func armored(t *testing.T, kind string, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	w, err := armor.Encode(&out, kind, nil)
	rig.Must(t, err)
	rig.Must(t, write(w))
	rig.Must(t, w.Close())
	return out.String()
}

func TestOpenPGPSignatures(t *testing.T) {
	s := newSite(t, rig.Files{"a": "1"})
	key := newPGPKey(t)
	unsigned := s.Repo.Git(t, "cat-file", "commit", "HEAD") + "\n"
	signature := armored(t, openpgp.SignatureType, func(w io.Writer) error { return openpgp.DetachSign(w, key, strings.NewReader(unsigned), nil) })
	publish := func(commit string) string {
		signed := strings.Replace(commit, "\n\n", "\ngpgsig "+strings.ReplaceAll(signature, "\n", "\n ")+"\n\n", 1)
		hash := s.Repo.Git(t, "hash-object", "-t", "commit", "-w", rig.WriteFile(t, "commit", []byte(signed)))
		s.Repo.Git(t, "update-ref", "refs/heads/main", hash)
		return hash
	}
	good := publish(unsigned)
	ref := s.Apply(t, s.NS, rig.Secret("keys", map[string]string{"a.asc": armored(t, openpgp.PublicKeyType, key.Serialize)})+
		rig.GitRepository("signed", s.Repo.URL, "verify: {secretRef: {name: keys}}"))
	s.AwaitReady(t, ref, good)

	publish(unsigned + "tampered\n")
	after := s.Reconcile(t, ref)
	rig.Must(t, rig.Holds(rig.Message(after), "not signed by a trusted key"))
	equal(t, "the revision in use", after.String("status.artifact.revision"), "main@sha1:"+good)
}
