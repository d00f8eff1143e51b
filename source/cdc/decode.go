package cdc

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/belfry-gateway/belfry/source"
)

// decoder turns one stream's messages into entries of a window.
type decoder struct {
	window        *window
	rows          *rowWriter
	limits        source.Limits
	prefix, scope string
	// An earlier reader may have been sent what lies before inheritedBefore.
	inheritedBefore pglogrepl.LSN

	// transaction is nil between two, and changes counts its rows and messages so far.
	transaction *pglogrepl.BeginMessage
	changes     int
}

// decode reports whether the server wants an answer at once.
func (d *decoder) decode(message []byte) (replyWanted bool, err error) {
	switch message[0] {
	case pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(message[1:])
		// Without this, a slot with nothing to read would keep the WAL of all other writes.
		if err == nil && d.transaction == nil {
			d.window.reach(keepalive.ServerWALEnd)
		}
		return keepalive.ReplyRequested, err
	case pglogrepl.XLogDataByteID:
		data, err := pglogrepl.ParseXLogData(message[1:])
		if err != nil {
			return false, err
		}
		return false, d.decodeOutput(data)
	}
	return false, fmt.Errorf("the server sent a replication message of the unknown kind %q", message[0])
}

// decodeOutput passes over TRUNCATE, which names no row.
func (d *decoder) decodeOutput(data pglogrepl.XLogData) error {
	output, err := pglogrepl.Parse(data.WALData)
	if err != nil {
		return err
	}
	switch output := output.(type) {
	case *pglogrepl.BeginMessage:
		d.transaction, d.changes = output, 0
	case *pglogrepl.CommitMessage:
		// A slot at CommitLSN would send the transaction again.
		d.transaction = nil
		d.window.reach(output.TransactionEndLSN)
	case *pglogrepl.TypeMessage:
		d.rows.learnType(output)
	case *pglogrepl.RelationMessage:
		d.rows.learnTable(output)
	case *pglogrepl.LogicalDecodingMessage:
		d.addMessage(output, data.ServerTime)
	case *pglogrepl.InsertMessage:
		return d.addRow(output.RelationID, change{op: "insert", new: output.Tuple})
	case *pglogrepl.UpdateMessage:
		keyOnly := output.OldTupleType == pglogrepl.UpdateMessageTupleTypeKey
		return d.addRow(output.RelationID, change{op: "update", new: output.NewTuple, old: output.OldTuple, oldIsKey: keyOnly})
	case *pglogrepl.DeleteMessage:
		keyOnly := output.OldTupleType == pglogrepl.DeleteMessageTupleTypeKey
		return d.addRow(output.RelationID, change{op: "delete", old: output.OldTuple, oldIsKey: keyOnly})
	}
	return nil
}

func (d *decoder) addMessage(message *pglogrepl.LogicalDecodingMessage, sentAt time.Time) {
	switch {
	case message.Prefix != d.prefix:
		d.changes++ // So that a position does not depend on the prefix.
	case message.Transactional:
		d.addChange("", bytes.Clone(message.Content))
	default:
		// It belongs to no transaction, and its LSN is where its record ends.
		d.window.add(d.entry(message.LSN, 0, message.LSN <= d.inheritedBefore, bytes.Clone(message.Content)), sentAt)
		d.window.reach(message.LSN)
	}
}

func (d *decoder) addRow(tableID uint32, row change) error {
	table, payload := d.rows.write(tableID, row)
	err := checkNotOwn(table)
	switch {
	case err == nil:
		d.addChange(table, payload)
	case d.transaction.FinalLSN < d.inheritedBefore:
		// The publication has been mended since, or Acquire would have refused it.
		d.changes++
		return nil
	}
	return err
}

// addChange places an entry by its transaction's commit, because rows' own LSNs are neither ordered nor unique.
func (d *decoder) addChange(table string, payload []byte) {
	d.changes++
	commit := d.transaction.FinalLSN
	entry := d.entry(commit, d.changes, commit < d.inheritedBefore, payload)
	entry.Subject = table
	d.window.add(entry, d.transaction.CommitTime)
}

func (d *decoder) entry(position pglogrepl.LSN, index int, inherited bool, payload []byte) source.Entry {
	entry := source.Entry{Position: position.String() + "-" + strconv.Itoa(index), Scope: d.scope, Inherited: inherited}
	entry.SetPayload(payload, d.limits)
	return entry
}
