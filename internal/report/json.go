package report

import (
	"encoding/json"
	"io"
)

func init() {
	formats["json"] = func(w io.Writer, r *Report) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	}
}
