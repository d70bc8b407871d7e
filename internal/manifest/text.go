package manifest

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text gives a file as UTF-8 with no byte order mark.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // what is not text stays for the parser to refuse
	return text
}
