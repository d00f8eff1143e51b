package cdc

import (
	"context"
	_ "embed" // for the statements
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/source"
)

const (
	// minVersion is the first whose pgoutput sends logical messages.
	minVersion = 14_00_00
	// createTimeout is long because a new slot waits for every open transaction that has written.
	createTimeout = time.Minute
)

var (
	//go:embed sql/state.sql
	stateSQL string
	//go:embed sql/publication.sql
	publicationSQL string
)

// state is what the server says of itself and of the slot.
type state struct {
	version  int
	walLevel string
	// nowMicros is a number because the text of a time depends on the database's DateStyle.
	nowMicros int64
	written   pglogrepl.LSN

	exists, suitable, invalidated bool
	confirmed                     pglogrepl.LSN
	// readerPID is 0 while nobody reads the slot.
	readerPID     int
	retainedBytes int64
}

func (s *slot) state(ctx context.Context) (found state, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = s.pool.QueryRow(ctx, stateSQL, s.settings.Slot).Scan(&found.version, &found.walLevel, &found.nowMicros, &found.written,
		&found.exists, &found.suitable, &found.confirmed, &found.readerPID, &found.invalidated, &found.retainedBytes)
	return found, err
}

func (found state) check() error {
	switch {
	case found.version < minVersion:
		return fmt.Errorf("cdc needs Postgres 14 or later, and the server is %d", found.version/1_00_00)
	case found.walLevel != "logical":
		return fmt.Errorf("the server's wal_level is %s; set it to logical, and restart Postgres", found.walLevel)
	case found.exists && !found.suitable:
		return errors.New("the slot exists for another database, or with a plugin other than pgoutput; give the source another slot")
	case found.invalidated:
		return errors.New("the slot was invalidated, as when it falls behind by max_slot_wal_keep_size, and what it held is lost; " +
			"drop it with pg_drop_replication_slot, and Belfry makes a new one")
	case found.readerPID != 0:
		// Asking is cheaper than a replication connection, whose refusal the server would log each second.
		return source.ErrTaken
	}
	return nil
}

// prepare creates what is missing, and returns the publication's exact name.
func (s *slot) prepare(ctx context.Context) (publication string, err error) {
	found, err := s.state(ctx)
	if err != nil {
		return "", err
	}
	// A slot that is still being made may yet be given up.
	if found.confirmed != 0 {
		s.seen.Store(true)
	}
	if err := found.check(); err != nil {
		return "", err
	}
	// The publication comes first: a slot cannot decode a row that is older.
	if publication, err = s.preparePublication(ctx); err != nil || found.exists {
		return publication, err
	}
	return publication, s.create(ctx)
}

func (s *slot) preparePublication(ctx context.Context) (name string, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var tables []string
	err = s.pool.QueryRow(ctx, publicationSQL, s.settings.Publication).Scan(&name, &tables)
	for _, table := range tables {
		if err := checkNotOwn(table); err != nil {
			return "", err
		}
	}
	if !errors.Is(err, pgx.ErrNoRows) {
		return name, err
	}
	name = s.settings.Publication
	create := "CREATE PUBLICATION " + pgx.Identifier{name}.Sanitize() + " WITH (publish_via_partition_root = true)"
	// Another replica may have been quicker.
	if _, err := s.pool.Exec(ctx, create); err != nil && !hasCode(err, codeDuplicateObject) && !hasCode(err, codeUniqueViolation) {
		return "", fmt.Errorf("the publication %s is missing, and Belfry cannot run %s: %w", name, create, err)
	}
	return name, nil
}

// checkNotOwn refuses the tables of Belfry's store, whose rows would each cause more.
func checkNotOwn(table string) error {
	if strings.HasPrefix(table, "belfry_") && table != config.NewSource().Table {
		return fmt.Errorf("the publication has Belfry's own tables, or one named as they are (%s), "+
			"so each message could cause more without end; publish only your tables", table)
	}
	return nil
}

func (s *slot) create(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, createTimeout)
	defer cancel()
	_, err := s.pool.Exec(ctx, "SELECT pg_create_logical_replication_slot($1, 'pgoutput')", s.settings.Slot)
	switch {
	case hasCode(err, codeDuplicateObject):
		return source.ErrTaken
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("create it, which waits for the server's open transactions to end: %w", err)
	case err != nil:
		return fmt.Errorf("create it: %w", err)
	case s.seen.Swap(true):
		s.log.Error("a replication slot was lost, as by a failover, and is made anew; what it held, and what was committed since, is not read", "slot", s.settings.Slot)
	default:
		s.log.Info("made a replication slot, which has what is committed from now on", "slot", s.settings.Slot)
	}
	return nil
}
