// Package sqlite keeps inboxes in a directory, for a single process.
package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/riverqueue/river/riverdriver/riversqlite"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/escalate"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/sqlstore"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	dataFile = "belfry.db"
	lockFile = "belfry.lock"
	readers  = 4

	// secure_delete zeroes what has been erased or retracted.
	writerSettings = "_txlock=immediate&_pragma=busy_timeout(2000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
		"&_pragma=secure_delete(ON)&_pragma=journal_size_limit(16777216)&_pragma=cache_size(-16384)&_pragma=temp_store(MEMORY)"
	readerSettings = "_pragma=busy_timeout(2000)&_pragma=query_only(ON)&_pragma=temp_store(MEMORY)"
	lockSettings   = "_pragma=journal_mode(OFF)&_pragma=locking_mode(EXCLUSIVE)"
)

// Options configure a store. Only Dir is required.
type Options struct {
	// Dir is created if it is missing.
	Dir string
	// Timeout bounds one transaction. The default is 5 s.
	Timeout time.Duration

	OnCommit inbox.CommitHook
	OnErase  inbox.EraseHook
	Logger   *slog.Logger
	Metrics  prometheus.Registerer
}

// Store is an inbox.Store in SQLite.
type Store struct {
	*sqlstore.Store
	db    *database
	close func() error
}

var _ inbox.Store = (*Store)(nil)

// Open applies pending migrations and returns the store. It fails if another
// store has the directory open.
func Open(ctx context.Context, options Options) (*Store, error) {
	if options.Dir == "" {
		return nil, errors.New("the data directory is not set")
	}
	db := &database{}
	if err := db.open(ctx, options); err != nil {
		return nil, errors.Join(fmt.Errorf("open the data directory %s: %w", options.Dir, err), db.close())
	}
	shared := sqlstore.Options{
		OnCommit: options.OnCommit, OnErase: options.OnErase, Logger: options.Logger, Metrics: options.Metrics, Timeout: options.Timeout,
	}
	var err error
	if shared.River, err = escalate.OpenRiver(ctx, riversqlite.New(db.writer.DB), ""); err != nil {
		return nil, errors.Join(err, db.close())
	}
	return &Store{Store: sqlstore.New(db, shared), db: db, close: sync.OnceValue(db.close)}, nil
}

// Close implements inbox.Store.
func (s *Store) Close() error { return errors.Join(sqlstore.Halt(s.Store), s.close()) }

func (d *database) open(ctx context.Context, options Options) error {
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// SQLite's own file lock is portable, and ends with the process that holds it.
	if d.lock, err = openFile(filepath.Join(dir, lockFile), lockSettings, 1); err != nil {
		return err
	}
	if _, err := d.lock.ExecContext(ctx, "BEGIN EXCLUSIVE; COMMIT"); errors.Is(classify(err), inbox.ErrBusy) {
		return errors.New("another Belfry process is using it; stop that one, or choose another directory")
	} else if err != nil {
		return err
	}

	path := filepath.Join(dir, dataFile)
	if err := createPrivate(path); err != nil {
		return err
	}
	if d.writer.DB, err = openFile(path, writerSettings, 1); err != nil {
		return err
	}
	if err := sqldb.Migrate(ctx, goose.DialectSQLite3, d.writer.DB, migrations, options.Logger); err != nil {
		return err
	}
	d.wal.path, d.wal.limit = path+"-wal", walLimit
	d.readers.DB, err = openFile(path, readerSettings, readers)
	return err
}

// createPrivate keeps other users of the machine out of a new database. SQLite
// gives its log the same mode.
func createPrivate(path string) error {
	file, err := os.OpenFile(filepath.Clean(path), os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

func openFile(path, settings string, connections int) (*sql.DB, error) {
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: settings}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db, nil
}

func (d *database) close() error {
	var err error
	for _, db := range []*sql.DB{d.readers.DB, d.writer.DB, d.lock} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	return err
}
