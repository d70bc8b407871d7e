// Package manifest reads Kubernetes objects from YAML or JSON, safely and with
// the line of each field.
package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Error is input that cannot be read.
type Error struct {
	Line    int
	Message string

	// unseparated is set for a second document with no --- before it.
	unseparated bool
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Document is one object and its place in a file.
type Document struct {
	Object map[string]any
	node   *yaml.Node
}

var parserLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// Parse reads every mapping in a stream of documents, and the items of every
// List. On an *Error it also gives the documents before it.
func Parse(data []byte) ([]Document, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var sizes aliasSizes
	var documents []Document
	for {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			fault := syntaxError(err)
			fault.Line = cmp.Or(failingLine(data, err), fault.Line)
			fault.noteNoBreakSpace(Lines(data))
			return documents, fault
		}
		if _, err := sizes.measure(&root); err != nil {
			return documents, err
		}
		for _, node := range root.Content {
			documents = appendObjects(documents, node)
		}
	}
}

// missingSeparator is the parser's complaint of a second document with no --- before it.
const missingSeparator = "did not find expected <document start>"

// syntaxError gives the parser's error a type. This is the one place that reads its text.
func syntaxError(err error) *Error {
	line := 1
	if m := parserLine.FindStringSubmatch(err.Error()); m != nil && m[1] != "" {
		line, _ = strconv.Atoi(m[1])
	}
	message := parserLine.ReplaceAllString(err.Error(), "")
	unseparated := message == missingSeparator
	if unseparated {
		message = "another document follows with no separator; put a line of --- before it"
	} else if strings.Contains(message, "cannot start any token") {
		message += ", such as a tab in the indentation, or a bare @ or backtick"
	}
	return &Error{Line: line, Message: "invalid YAML: " + message, unseparated: unseparated}
}

// noteNoBreakSpace names a cause that cannot be seen, and that comes with text pasted from a web page.
// The parser may fail only on the line after it.
func (e *Error) noteNoBreakSpace(lines []string) {
	for _, number := range []int{e.Line, e.Line - 1} {
		if number >= 1 && number <= len(lines) && strings.ContainsRune(lines[number-1], '\u00a0') {
			e.Message += fmt.Sprintf("; line %d has a no-break space, which YAML does not take for a space", number)
			return
		}
	}
}

func appendObjects(documents []Document, node *yaml.Node) []Document {
	node = resolve(node)
	if node.Kind != yaml.MappingNode {
		return documents
	}
	_, kind := lookup(node, "kind")
	if _, items := lookup(node, "items"); items != nil && kind != nil && strings.HasSuffix(kind.Value, "List") {
		for _, item := range items.Content {
			documents = appendObjects(documents, item)
		}
		return documents
	}
	object, _ := toJSON(node).(map[string]any)
	return append(documents, Document{object, node})
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// pairs visits a mapping's entries, merged ones first so that its own win.
func pairs(node *yaml.Node, visit func(key, value *yaml.Node)) {
	if node.Kind != yaml.MappingNode {
		return
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].ShortTag() != "!!merge" {
			continue
		}
		merged := resolve(node.Content[i+1])
		pairs(merged, visit)
		for j := len(merged.Content) - 1; merged.Kind == yaml.SequenceNode && j >= 0; j-- {
			pairs(resolve(merged.Content[j]), visit)
		}
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].ShortTag() != "!!merge" {
			visit(resolve(node.Content[i]), resolve(node.Content[i+1]))
		}
	}
}

func lookup(node *yaml.Node, name string) (key, value *yaml.Node) {
	pairs(node, func(k, v *yaml.Node) {
		if k.Value == name {
			key, value = k, v
		}
	})
	return key, value
}

// toJSON converts to the types that Kubernetes decodes JSON into.
func toJSON(node *yaml.Node) any {
	node = resolve(node)
	switch node.Kind {
	case yaml.MappingNode:
		object := make(map[string]any, len(node.Content)/2)
		pairs(node, func(key, value *yaml.Node) { object[key.Value] = toJSON(value) })
		return object
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = toJSON(item)
		}
		return list
	}
	switch node.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		return scalar[bool](node)
	case "!!int":
		return scalar[int64](node)
	case "!!float":
		if f, isFloat := scalar[float64](node).(float64); isFloat && !math.IsNaN(f) && !math.IsInf(f, 0) { // JSON has neither
			return f
		}
	}
	return node.Value
}

func scalar[T any](node *yaml.Node) any {
	var value T
	if node.Decode(&value) != nil {
		return node.Value
	}
	return value
}

// Line gives the line of a field such as spec.dependsOn[0].name, or of its
// nearest ancestor that exists. Keys may hold dots themselves, as in data.ca.crt.
func (d Document) Line(field string) int {
	line, _ := d.walk(field)
	return line
}

// walk follows a field as far as it exists, and says whether that was all of it.
func (d Document) walk(field string) (line int, complete bool) {
	node, line := d.node, d.node.Line
	for field != "" {
		var key, value *yaml.Node
		rest := ""
		if index, after, ok := strings.Cut(strings.TrimPrefix(field, "["), "]"); ok && field[0] == '[' {
			if i, err := strconv.Atoi(index); err == nil && node.Kind == yaml.SequenceNode && i >= 0 && i < len(node.Content) {
				key, value, rest = node.Content[i], resolve(node.Content[i]), after
			}
		} else {
			pairs(node, func(k, v *yaml.Node) {
				after, ok := strings.CutPrefix(field, k.Value)
				if ok && k.Value != "" && (after == "" || after[0] == '.' || after[0] == '[') && (key == nil || len(k.Value) >= len(key.Value)) {
					key, value, rest = k, v, after
				}
			})
		}
		if key == nil {
			break
		}
		node, line, field = value, key.Line, strings.TrimPrefix(rest, ".")
	}
	return line, field == ""
}

// maxSearched bounds the input in which failingLine looks, since it parses it some twenty times.
const maxSearched = 1 << 20

// failingLine gives the first line up to which the input already fails as the whole does, or zero. The parser
// itself names the start of the block around a fault, which may be hundreds of lines before it.
func failingLine(data []byte, whole error) int {
	if len(data) > maxSearched {
		return 0
	}
	data = Text(data)
	var ends []int
	end := 0
	for line := range bytes.Lines(data) {
		end += len(line)
		ends = append(ends, end)
	}
	at := sort.Search(len(ends), func(i int) bool {
		decoder := yaml.NewDecoder(bytes.NewReader(data[:ends[i]]))
		for {
			if err := decoder.Decode(new(yaml.Node)); err != nil {
				return err.Error() == whole.Error()
			}
		}
	})
	if at == len(ends) {
		return 0
	}
	return at + 1
}
