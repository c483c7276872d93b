package config

// Scripts says when a model is offered the tool that runs scripts.
type Scripts int

// The settings of "scripts".
const (
	ScriptsWithSearch Scripts = iota // the key is absent: whenever tools are found by search
	ScriptsAlways                    // true
	ScriptsNever                     // false; the command runs none either
)

func (l *loader) readScripts(m member) {
	switch {
	case m.kind() == 'n':
	case l.flag(m):
		l.Scripts = ScriptsAlways
	default:
		l.Scripts = ScriptsNever
	}
}
