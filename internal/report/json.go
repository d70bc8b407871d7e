package report

import (
	"encoding/json"
	"io"
)

func init() {
	formats["json"] = func(w io.Writer, r *Report, _ Style) error { return writeJSON(w, r) }
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
