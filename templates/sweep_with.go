package templates

import "slices"

// With renders the sweep again, with some settings that override the user's.
func (s *Sweep) With(settings ...Setting) (*Sweep, error) {
	return s.catalog.RenderSweep(s.name == acceptance, append(slices.Clone(s.layers), settings)...)
}

// HasCollective reports whether the sweep's workload can run a collective of that name.
func (s *Sweep) HasCollective(name string) bool {
	_, err := s.resolve(s.allNodes, ownSettings("set=collective="+name))
	return name != "" && err == nil
}
