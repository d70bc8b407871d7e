package manifest

import "strings"

// WrittenSize gives about how many bytes a decoded value takes as YAML. Each line is indented by its depth,
// so a few kilobytes of nested braces are written as a hundred megabytes.
func WrittenSize(value any) int { return writtenSize(value, 0) }

func writtenSize(value any, depth int) int {
	const indent, punctuation = 2, 8
	size := depth*indent + punctuation
	switch value := value.(type) {
	case string:
		// A line break, or a space at which a long line is folded, is followed by the indentation again.
		const foldedAt = 80
		lines := strings.Count(value, "\n")
		if depth*indent > foldedAt {
			lines += strings.Count(value, " ")
		}
		size += len(value) + lines*depth*indent
	case map[string]any:
		for key, entry := range value {
			size += len(key) + writtenSize(entry, depth+1)
		}
	case []any:
		for _, entry := range value {
			size += writtenSize(entry, depth+1)
		}
	}
	return size
}

// CountEntries gives how many entries the maps and lists of a decoded value have, at any depth.
func CountEntries(value any) (count int) {
	switch value := value.(type) {
	case map[string]any:
		for _, entry := range value {
			count += 1 + CountEntries(entry)
		}
	case []any:
		for _, entry := range value {
			count += 1 + CountEntries(entry)
		}
	}
	return count
}

// CountValues gives about how many values a JSON text holds, without decoding it. Decoded, each takes
// up to some hundred bytes, however short it is.
func CountValues(text []byte) (count int) {
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == '{' || c == '['):
			count++
		}
	}
	return count
}
