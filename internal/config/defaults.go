package config

import "time"

// Default returns the settings that hold where nothing else is given. It has no
// app and no storage.
func Default() *Config {
	return &Config{
		Listen:      ":8080",
		AdminListen: "127.0.0.1:9090",
		Drain:       10 * time.Second,
		Log:         Log{Level: "info", Format: "json"},
		Postgres:    Postgres{PoolSize: 8},
		Redis:       Redis{Prefix: "belfry:"},
		Connections: Connections{
			MaxPerUser:    20,
			CapPolicy:     CapReject,
			MaxPerReplica: 100_000,
			Heartbeat:     25 * time.Second,
			PongTimeout:   10 * time.Second,
			WriteTimeout:  10 * time.Second,
			QueueFrames:   32,
			QueueBytes:    256 * KiB,
			MemoryBudget:  256 * MiB,
		},
		Limits: Limits{
			EventBytes:         64 * KiB,
			RequestBytes:       8 * MiB,
			BodyBudget:         256 * MiB,
			RequestRecipients:  50_000,
			Nesting:            64,
			HeaderBytes:        32 * KiB,
			HeaderTimeout:      10 * time.Second,
			ClientMessageBytes: 16 * KiB,
			ClientRequests:     Rate{PerSecond: 100, Burst: 500},
		},
		Publish:   Publish{GroupEvents: 4000},
		Retention: Retention{Age: 90 * 24 * time.Hour, ItemsPerInbox: 10_000},
		Apps:      map[string]*App{},
	}
}

// NewApp returns an app with default settings and no credentials.
func NewApp(name string) *App {
	return &App{
		Name: name, JWT: JWT{AudienceClaim: "aud", UserClaim: "sub", TenantClaim: "tenant"},
		Push: defaultPush(), Email: defaultEmail(), DigestInterval: defaultDigestInterval,
	}
}
