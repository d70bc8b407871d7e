package apply

// IsDenial reports whether an error is a refusal by a policy or webhook.
func IsDenial(err error) bool { return err != nil && isDenial(err) }

// IsImmutable reports whether an error is the server's refusal to change a field.
func IsImmutable(err error) bool { return isImmutable(err) }
