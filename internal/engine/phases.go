package engine

import (
	"fmt"
	"strings"
	"time"
)

type phaseTime struct {
	name string
	took time.Duration
}

// Phase ends the current phase and starts the named one.
func (s *Scope) Phase(name string) {
	now := time.Now()
	if s.phase != "" {
		s.phases = append(s.phases, phaseTime{s.phase, now.Sub(s.phaseStart)})
	}
	s.phase, s.phaseStart = name, now
}

// CurrentPhase names the phase under way.
func (s *Scope) CurrentPhase() string { return s.phase }

// Phases gives the time of each phase so far, as in "render=12ms apply=1.2s".
func (s *Scope) Phases() string {
	s.Phase(s.phase)
	var order []string
	totals := map[string]time.Duration{}
	for _, p := range s.phases {
		if _, seen := totals[p.name]; !seen {
			order = append(order, p.name)
		}
		totals[p.name] += p.took
	}
	for i, name := range order {
		order[i] = fmt.Sprintf("%s=%s", name, totals[name].Round(time.Millisecond))
	}
	return strings.Join(order, " ")
}
