// Package e2e tests whole `belfry serve` processes, through the routes that
// users call, on real Postgres, Redis and Chromium. harness_test.go starts them.
package e2e
