package rules

import (
	"bytes"

	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "http-credentials",
		Summary: "the Secret of an HTTP source cannot make a request",
		Explanation: "A `password` needs a `username`, in the Secret or, for Git, in the URL. With a token, any name will do. " +
			"A HelmRepository's Secret has both keys or neither.\n\n" +
			"A `bearerToken` cannot be combined with credentials in the URL, and a line break in it makes an illegal header.",
		Default: validation.Deny,
		Kinds:   []validation.Kind{validation.GitRepository, validation.HelmRepository},
		Check:   checkHTTPCredentials,
	})
}

func checkHTTPCredentials(s *validation.Subject) {
	const addUsername = "add username to the Secret; with a token, any name such as git will do"
	u, forGit := httpURL(s), s.Object.Kind() == validation.GitRepository
	if forGit && (u == nil || !isGeneric(s.Object)) {
		return
	}
	c := secretAt(s, "spec.secretRef.name")
	if c == nil {
		return
	}
	if !forGit {
		_, username := c.data["username"]
		if _, password := c.data["password"]; password && !username {
			c.fault("there is a password but no username", addUsername)
		} else if username && !password {
			c.fault("there is a username but no password", "add password to the Secret")
		}
		return
	}
	switch {
	case c.has("bearerToken"):
		if u.User.String() != "" {
			c.fault("there is a bearerToken, and the URL has credentials too", "remove the credentials from spec.url")
		}
		if token, _ := c.value("bearerToken"); bytes.ContainsAny(token, "\r\n") {
			c.fault("bearerToken holds a line break", "store it without one, as with echo -n")
		}
	case c.has("password") && !c.has("username") && u.User.Username() == "":
		c.fault("there is a password but no username", addUsername)
	}
}
