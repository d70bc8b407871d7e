package rules

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "decryption-key",
		Summary: "the decryption Secret holds its key under a name that is skipped",
		Explanation: "Only entries named `*.agekey`, `*.asc`, `sops.vault-token`, `sops.aws-kms`, `sops.azure-kv` and `sops.gcp-kms` " +
			"are read. A key stored as `age.key` or `keys.txt` is skipped without a word, and every file then fails to decrypt.\n\n" +
			"`decryption` with no `secretRef` is fine: the controller's own credentials are used.",
		Default: validation.Deny,
		Kinds:   []validation.Kind{validation.Kustomization},
		Check:   checkDecryptionKey,
	})
}

var (
	readKeyName = regexp.MustCompile(`\.(agekey|asc)$|^sops\.(vault-token|aws-kms|azure-kv|gcp-kms)$`)
	ageKeyName  = regexp.MustCompile(`(?i)(^|[._-])age|^keys?\.txt$`)
	pgpKeyName  = regexp.MustCompile(`(?i)gpg|pgp`)
)

func checkDecryptionKey(s *validation.Subject) {
	c := secretAt(s, "spec.decryption.secretRef.name")
	if c == nil || slices.ContainsFunc(c.keys(), readKeyName.MatchString) {
		return
	}
	for _, key := range c.keys() {
		switch content := c.data[key].Bytes; {
		case bytes.Contains(content, []byte("PGP PRIVATE KEY")), pgpKeyName.MatchString(key):
			c.fault(fmt.Sprintf("the key is stored as %q, which is skipped", key), "rename the entry to sops.asc")
			return
		case bytes.Contains(content, []byte("AGE-SECRET-KEY-")), ageKeyName.MatchString(key):
			c.fault(fmt.Sprintf("the key is stored as %q, which is skipped", key), "rename the entry to age.agekey")
			return
		}
	}
	c.warn("no entry is one that decryption reads", "store the key as age.agekey or sops.asc, or remove spec.decryption.secretRef")
}
