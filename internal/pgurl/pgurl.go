// Package pgurl reads a Postgres connection string without repeating it in an error.
package pgurl

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Parse takes a URL, or keywords and values.
func Parse(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if refusal, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		// pgx hides a password only in some of its spellings.
		refusal.ConnString = "..."
	}
	return config, err
}
