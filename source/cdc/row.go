package cdc

import (
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgtype"
)

// change is what happened to a row. Either tuple may be nil.
type change struct {
	op       string
	new, old *pglogrepl.TupleData
	// oldIsKey says that old has only the replica identity, and nulls in place of the rest.
	oldIsKey bool
}

type table struct {
	name string
	// heading is the members "schema" and "table".
	heading []byte
	columns []column
}

type column struct {
	// label is the name in JSON, with its colon.
	label []byte
	isKey bool
	write valueWriter
}

// rowWriter writes changes as JSON. The server describes each table, and each type
// that is not built in, before its first row and again after it was altered.
type rowWriter struct {
	builtIn *pgtype.Map
	types   map[uint32]valueWriter
	tables  map[uint32]table
}

func newRowWriter() *rowWriter {
	return &rowWriter{builtIn: pgtype.NewMap(), types: map[uint32]valueWriter{}, tables: map[uint32]table{}}
}

// learnType is given a domain's id with the name of the type beneath it.
func (w *rowWriter) learnType(described *pglogrepl.TypeMessage) {
	base, known := w.builtIn.TypeForName(described.Name)
	switch {
	case known && described.Namespace == "": // pg_catalog
		w.types[described.DataType] = writerFor(w.builtIn, base.OID)
	case strings.HasPrefix(described.Name, "_"): // Postgres names array types so.
		w.types[described.DataType] = arrayOf(w.builtIn, appendString)
	default:
		w.types[described.DataType] = appendString
	}
}

func (w *rowWriter) learnTable(described *pglogrepl.RelationMessage) {
	heading := appendString([]byte(`"schema":`), []byte(described.Namespace))
	learnt := table{name: described.RelationName, heading: appendString(append(heading, `,"table":`...), []byte(described.RelationName))}
	for _, each := range described.Columns {
		write := w.types[each.DataType]
		if write == nil {
			write = writerFor(w.builtIn, each.DataType)
		}
		learnt.columns = append(learnt.columns, column{label: append(appendString(nil, []byte(each.Name)), ':'), isKey: each.Flags&1 != 0, write: write})
	}
	w.tables[described.RelationID] = learnt
}

func (w *rowWriter) write(tableID uint32, row change) (tableName string, payload []byte) {
	t := w.tables[tableID]
	// An update leaves out large values that it did not change. The old row may have them.
	if row.new != nil && row.old != nil {
		for i, value := range row.new.Columns {
			if old := row.old.Columns[i]; value.DataType == pglogrepl.TupleDataTypeToast && old.DataType == pglogrepl.TupleDataTypeText {
				row.new.Columns[i] = old
			}
		}
	}
	payload = append([]byte(`{"op":"`+row.op+`",`), t.heading...)
	payload = t.appendTuple(append(payload, `,"new":`...), row.new, false)
	payload = t.appendTuple(append(payload, `,"old":`...), row.old, row.oldIsKey)
	return t.name, append(payload, '}')
}

// appendTuple leaves out the values that are unknown, so that null always means NULL.
func (t table) appendTuple(dst []byte, tuple *pglogrepl.TupleData, keyOnly bool) []byte {
	if tuple == nil {
		return append(dst, "null"...)
	}
	dst = append(dst, '{')
	start := len(dst)
	for i, value := range tuple.Columns {
		column := t.columns[i]
		if value.DataType == pglogrepl.TupleDataTypeToast || keyOnly && !column.isKey {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if dst = append(dst, column.label...); value.DataType == pglogrepl.TupleDataTypeNull {
			dst = append(dst, "null"...)
		} else {
			dst = column.write(dst, value.Data)
		}
	}
	return append(dst, '}')
}
