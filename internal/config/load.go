package config

import (
	"strings"
)

// Purpose says what the settings must suffice for. Whatever is given is checked
// for every purpose.
type Purpose int

// The purposes of Load.
const (
	// ToServe needs storage and credentials.
	ToServe Purpose = iota
	// ToDevelop needs nothing, listens on loopback and stores in a directory.
	ToDevelop
	// ToMigrate needs a database.
	ToMigrate
	// ToCall needs nothing: the settings are those of a server elsewhere.
	ToCall
)

// Input is where settings come from.
type Input struct {
	Purpose Purpose
	// File is a YAML file's path, or empty.
	File string
	// Environ overrides the file. It has the form of os.Environ.
	Environ []string
	// Defaults replaces Default(), and is filled in.
	Defaults *Config
	// CheckRedisURL, if not nil, adds the Redis client's own opinion of a URL.
	// Its errors follow the setting's name, and must hold no password.
	CheckRedisURL func(url string) error
}

// Problems is everything that is wrong with the settings, one sentence each.
// None holds a secret.
type Problems []string

func (p Problems) Error() string {
	return "the settings are not valid:\n  " + strings.Join(p, "\n  ")
}

// Load reads and checks the settings. Its error is a Problems. Warnings are
// about settings that work but are unwise.
func Load(input Input) (cfg *Config, warnings []string, err error) {
	cfg = input.Defaults
	if cfg == nil {
		cfg = Default()
	}
	l := &loader{environment: parseEnviron(input.Environ), report: newReport(), purpose: input.Purpose, parseRedis: input.CheckRedisURL}
	// Checks of a file that could not be read would only bury the cause.
	if input.File != "" && !l.readFile(input.File, cfg) {
		return nil, nil, l.problems
	}
	l.readEnvironment(cfg)
	if input.Purpose == ToDevelop && cfg.DataDir == "" {
		cfg.DataDir = DevDataDir
	}
	l.completeSources(cfg)
	l.fit(cfg, input.Purpose)
	l.check(cfg, input.Purpose)
	l.checkSources(cfg, input.Purpose)
	if len(l.problems) > 0 {
		return nil, l.warnings, l.problems
	}
	return cfg, l.warnings, nil
}

type loader struct {
	*report
	environment map[string]string
	file        string
	purpose     Purpose
	parseRedis  func(url string) error
}

// parseEnviron leaves out empty variables, which is how Compose and Kubernetes
// pass on those that were never set.
func parseEnviron(environ []string) map[string]string {
	environment := map[string]string{}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		delete(environment, name)
		if value = strings.TrimSpace(value); value != "" {
			environment[name] = value
		}
	}
	return environment
}
