// Package containers knows container images and how the tools that run them want them named.
package containers

import (
	"fmt"
	"regexp"
	"strings"
)

// IsFile reports whether an image reference names a squashfs file. Pyxis takes only "/" and "." for
// the start of a path, and would ask a registry for "images/x.sqsh".
func IsFile(ref string) bool {
	if strings.Contains(ref, "://") {
		return false
	}
	return strings.IndexAny(ref, "/.~") == 0 || strings.HasSuffix(ref, ".sqsh") || strings.HasSuffix(ref, ".squashfs")
}

var registryRef = regexp.MustCompile(`^(?:(?:docker|dockerd|podman)://)?[\w$][\w.:/@#$+-]*$`)

// PyxisRef spells a registry's image so that every release of enroot finds it: before 4.0 a
// registry is set off by "#", and "ghcr.io/owner/image" would be looked for on Docker Hub.
func PyxisRef(ref string) (string, error) {
	if !registryRef.MatchString(ref) {
		return "", fmt.Errorf("%q is neither a .sqsh file nor an image such as registry.example/team/name:tag", ref)
	}
	name := strings.TrimPrefix(ref, "docker://")
	// A digest needs enroot 4.0 and Docker's own spelling anyway.
	if strings.Contains(name, "://") || strings.Contains(name, "#") || strings.Contains(name, "@sha256:") {
		return ref, nil
	}
	registry, repository, found := strings.Cut(name, "/")
	switch {
	case registry == "docker.io":
		return repository, nil
	case found && (strings.ContainsAny(registry, ".:") || registry == "localhost"):
		return registry + "#" + repository, nil
	}
	return name, nil
}
