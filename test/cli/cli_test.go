// Package cli runs the stories in testdata against the real binary. None needs a cluster.
package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"github.com/penstock-dev/penstock/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m, func(t rig.T) { rig.Binary(t) }) }

func TestScripts(t *testing.T) {
	binary, root := rig.Binary(t), rig.Root(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("XDG_CACHE_HOME", filepath.Join(env.WorkDir, ".cache"))
			env.Setenv("ROOT", root)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE PROGRAM ARGS... wants exactly that exit code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if exit := new(exec.ExitError); errors.As(ts.Exec(args[1], args[2:]...), &exit) {
					code = exit.ExitCode()
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
			// edit FILE OLD NEW replaces text that must be there.
			"edit": func(ts *testscript.TestScript, _ bool, args []string) {
				content := ts.ReadFile(args[0])
				if !strings.Contains(content, args[1]) {
					ts.Fatalf("%s does not hold %q", args[0], args[1])
				}
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(content, args[1], args[2])), 0o600))
			},
			// resave FILE crlf|cr|bom|utf16 writes a file again as an editor might.
			"resave": func(ts *testscript.TestScript, _ bool, args []string) {
				content := ts.ReadFile(args[0])
				wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
				ts.Check(err)
				content = map[string]string{
					"crlf": strings.ReplaceAll(content, "\n", "\r\n"), "cr": strings.ReplaceAll(content, "\n", "\r"), "bom": "\uFEFF" + content, "utf16": wide,
				}[args[1]]
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(content), 0o600))
			},
			// commit commits the working directory, in a repository that it makes if need be.
			"commit": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Check(ts.Exec("sh", "-c", "git init -qb main . && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm change"))
			},
		},
	})
}
