package cdc

import (
	"context"
	_ "embed" // for sessionSQL
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

//go:embed sql/session.sql
var sessionSQL string

// postgresEpoch is where the protocol's times start.
var postgresEpoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// stream is a replication connection. One goroutine may receive while another
// sends, which a pgconn.PgConn does not allow.
type stream struct {
	conn     net.Conn
	frontend *pgproto3.Frontend
	// pid is that of the server's process, and system names its cluster.
	pid    int
	system string
}

func (s *slot) startStream(ctx context.Context, publication string) (*stream, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	options := s.pool.Config().ConnConfig.Config
	options.RuntimeParams["replication"] = "database"
	conn, err := pgconn.ConnectConfig(ctx, &options)
	if err != nil {
		return nil, fmt.Errorf("connect for replication: %w", err)
	}
	defer conn.Close(ctx) // It does nothing after Hijack.

	lease := fmt.Sprintf("; SET wal_sender_timeout = %d", s.limits.Lease.Milliseconds())
	results, err := conn.Exec(ctx, sessionSQL+lease).ReadAll()
	if err != nil {
		return nil, err
	}
	pid, err := strconv.Atoi(string(results[0].Rows[0][0]))
	if err != nil {
		return nil, err
	}
	system, err := pglogrepl.IdentifySystem(ctx, conn)
	if err != nil {
		return nil, err
	}
	names := strings.ReplaceAll(pgx.Identifier{publication}.Sanitize(), "'", "''")
	// Version 1 sends a transaction only once it has committed.
	plugin := pglogrepl.StartReplicationOptions{PluginArgs: []string{"proto_version '1'", "messages 'true'", "publication_names '" + names + "'"}}
	if err := pglogrepl.StartReplication(ctx, conn, pgx.Identifier{s.settings.Slot}.Sanitize(), 0, plugin); err != nil {
		return nil, err
	}
	raw, err := conn.Hijack()
	if err != nil {
		return nil, err
	}
	return &stream{conn: raw.Conn, frontend: raw.Frontend, pid: pid, system: system.SystemID}, nil
}

// receive returns the next message of the replication protocol, which is valid until the next call.
func (s *stream) receive() ([]byte, error) {
	for {
		message, err := s.frontend.Receive()
		if err != nil {
			return nil, fmt.Errorf("the replication connection has ended: %w", err)
		}
		switch message := message.(type) {
		case *pgproto3.CopyData:
			return message.Data, nil
		case *pgproto3.ErrorResponse:
			return nil, explainRefusal(pgconn.ErrorResponseToPgError(message))
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return nil, errors.New("the server has ended the stream, as it does when it shuts down")
		}
	}
}

func explainRefusal(err error) error {
	if hasCode(err, codeUndefinedObject) {
		return fmt.Errorf("the slot has rows from a time without the publication, which Postgres cannot decode; "+
			"drop the slot, or move it past them with pg_replication_slot_advance: %w", err)
	}
	return err
}

// confirm sends a standby status update, which also renews the lease. Its
// positions of writing, flushing and applying are all the same.
func (s *stream) confirm(position pglogrepl.LSN) error {
	status := []byte{pglogrepl.StandbyStatusUpdateByteID}
	for range 3 {
		status = binary.BigEndian.AppendUint64(status, uint64(position))
	}
	status = binary.BigEndian.AppendUint64(status, uint64(time.Since(postgresEpoch).Microseconds()))
	return s.send(&pgproto3.CopyData{Data: append(status, 0)}) // No reply is wanted.
}

// hangUp asks the server to free the slot and then close the connection.
func (s *stream) hangUp() error { return s.send(&pgproto3.Terminate{}) }

func (s *stream) send(message pgproto3.FrontendMessage) error {
	encoded, err := message.Encode(nil)
	if err == nil {
		err = s.conn.SetWriteDeadline(time.Now().Add(callTimeout))
	}
	if err == nil {
		_, err = s.conn.Write(encoded)
	}
	return err
}

func (s *stream) close() { s.conn.Close() }
