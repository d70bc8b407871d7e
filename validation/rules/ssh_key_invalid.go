package rules

import "github.com/penstock-dev/penstock/validation"

func init() {
	register(&validation.Rule{
		ID:      "ssh-key-invalid",
		Summary: "identity is not a usable private key",
		Explanation: "`identity` must be an RSA, ECDSA or Ed25519 private key in OpenSSH or PEM form. The finding names the " +
			"mistake: a public key, lost line breaks, a literal `\\n`, base64 applied twice, PuTTY's format, or encrypted PKCS#8.\n\n" +
			"`kubectl create secret generic NAME --from-file=identity=KEYFILE` stores a key file unchanged.",
		Default: validation.Deny,
		Kinds:   sshKinds,
		Check: func(s *validation.Subject) {
			if c := sshCredentialOf(s); c != nil {
				_, err := c.key()
				c.broken("identity", err)
			}
		},
	})
}
