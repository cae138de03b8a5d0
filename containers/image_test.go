package containers

import "testing"

func TestPyxisRef(t *testing.T) {
	for ref, want := range map[string]string{
		"registry.example/team/name:1":          "registry.example#team/name:1",
		"docker://registry.example:5000/name":   "registry.example:5000#name",
		"localhost/name":                        "localhost#name",
		"registry.example#team/name:1":          "registry.example#team/name:1",
		"team/name:1.2":                         "team/name:1.2",
		"name:1.2":                              "name:1.2",
		"docker.io/team/name:1":                 "team/name:1",
		"dockerd://registry.example/name:1":     "dockerd://registry.example/name:1",
		"registry.example/name@sha256:0123abcd": "registry.example/name@sha256:0123abcd",
	} {
		if got, err := PyxisRef(ref); got != want || err != nil || IsFile(ref) {
			t.Errorf("PyxisRef(%q) = %q, %v; want %q, and not a file", ref, got, err, want)
		}
	}
	for _, ref := range []string{"", "two words", "name;true"} {
		if got, err := PyxisRef(ref); err == nil {
			t.Errorf("PyxisRef(%q) = %q; want an error", ref, got)
		}
	}
}

func TestIsFile(t *testing.T) {
	for _, ref := range []string{"x.sqsh", "images/x.sqsh", "x.squashfs", "/images/x", "./x", "~/x"} {
		if !IsFile(ref) {
			t.Errorf("%q is a file", ref)
		}
	}
}
