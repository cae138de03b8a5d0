package containers

import (
	"regexp"
	"strings"
	"sync"
)

// CheckDriver holds a version of NVIDIA's driver against a release of CUDA. Its problems name no pin
// to change, since the image may be a ready one.
func CheckDriver(cuda, driver string) []Problem {
	c := checker{Recipe: &Recipe{Cluster: Cluster{Driver: driver}, pins: map[string]string{"cuda": cuda}}, cuda: parseRelease(cuda)}
	c.driver()
	for i := range c.problems {
		c.problems[i].Text, _, _ = strings.Cut(c.problems[i].Text, "; ")
	}
	return c.problems
}

// Tags spell it as cuda12.8.1 or cu12.4, or start with it as NVIDIA's base images do.
var cudaInTag = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[-_])cu(?:da)?[-_]?(1\d\.\d(?:\.\d+)?)(?:$|[-_])|^(1\d\.\d\.\d)-(?:base|runtime|devel|cudnn)`)
})

// CUDAOf returns the release of CUDA that a ready image's tag plainly names, or "".
func CUDAOf(ref string) string {
	name, _, _ := strings.Cut(ref, "@sha256:")
	_, tag, _ := strings.Cut(name[strings.LastIndexAny(name, "/#")+1:], ":")
	if match := cudaInTag().FindStringSubmatch(tag); match != nil {
		return match[1] + match[2]
	}
	return ""
}
