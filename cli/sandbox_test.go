package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestOnOwnSlurm runs the scripts that drain nodes, fill them or put hooks into slurm.conf. Each starts
// a Slurm of its own with `exec $SLURM_SANDBOX $SANDBOX_DIR start N`, which is stopped when it ends.
func TestOnOwnSlurm(t *testing.T) {
	sandbox := os.Getenv("SLURM_SANDBOX")
	if !filepath.IsAbs(sandbox) {
		t.Skip("needs root, and in $SLURM_SANDBOX the absolute path of a program that starts a Slurm on this machine")
	}
	runScripts(t, "sandbox", func(env *testscript.Env) error {
		dir, err := os.MkdirTemp("", "slurm") // its sockets need a short path
		if err != nil {
			return err
		}
		env.Defer(func() {
			_ = exec.Command(sandbox, dir, "stop").Run() // the script may have failed before the start
			_ = os.RemoveAll(dir)
		})
		env.Vars = append(env.Vars, "SLURM_SANDBOX="+sandbox, "SANDBOX_DIR="+dir, "SLURM_CONF="+dir+"/etc/slurm.conf")
		return nil
	})
}
