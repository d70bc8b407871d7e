package manifest

import (
	"sync"

	"sigs.k8s.io/yaml"
)

// LargeInput is the size from which texts are parsed one at a time. A parser needs some hundred times its input.
const LargeInput = 128 << 10

var parsingLarge sync.Mutex

// AwaitTurn waits until a text of this size may be parsed. Call done when it has been.
func AwaitTurn(size int) (done func()) {
	if size < LargeInput {
		return func() {}
	}
	parsingLarge.Lock()
	return parsingLarge.Unlock
}

// Unmarshal reads a user's YAML as Kubernetes does, outside a worker.
func Unmarshal(data []byte, into any) error {
	defer AwaitTurn(len(data))()
	if err := Guard(data); err != nil {
		return err
	}
	return yaml.Unmarshal(data, into)
}
