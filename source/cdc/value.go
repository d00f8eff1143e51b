package cdc

import (
	"bytes"
	"encoding/json"

	"github.com/jackc/pgx/v5/pgtype"
)

// valueWriter appends, as JSON, a value that Postgres has written as text.
type valueWriter func(dst, text []byte) []byte

func writerFor(types *pgtype.Map, oid uint32) valueWriter {
	switch oid {
	case pgtype.BoolOID:
		return appendBoolean
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID:
		return appendNumber
	case pgtype.JSONOID, pgtype.JSONBOID:
		return func(dst, text []byte) []byte { return append(dst, text...) }
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		return appendTimestamp
	case pgtype.BoxArrayOID: // The one array that is not separated by commas.
		return appendString
	}
	if known, ok := types.TypeForOID(oid); ok {
		if array, ok := known.Codec.(*pgtype.ArrayCodec); ok {
			return arrayOf(types, writerFor(types, array.ElementType.OID))
		}
	}
	return appendString
}

func appendString(dst, text []byte) []byte {
	buffer := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(string(text)) // A string always encodes.
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

func appendBoolean(dst, text []byte) []byte {
	if string(text) == "t" {
		return append(dst, "true"...)
	}
	return append(dst, "false"...)
}

// appendNumber keeps every digit. JSON has no NaN or Infinity, so those are strings, as in to_json.
func appendNumber(dst, text []byte) []byte {
	if bytes.ContainsAny(text, "NI") {
		return appendString(dst, text)
	}
	return append(dst, text...)
}

// appendTimestamp writes RFC 3339, which an event's times take. The session's zone is UTC.
func appendTimestamp(dst, text []byte) []byte {
	text = bytes.Replace(text, []byte(" "), []byte("T"), 1)
	return appendString(dst, bytes.Replace(text, []byte("+00"), []byte("Z"), 1))
}

// arrayOf writes as a string what turns out to be no array.
func arrayOf(types *pgtype.Map, element valueWriter) valueWriter {
	return func(dst, text []byte) []byte {
		var array pgtype.Array[pgtype.Text]
		if err := types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, text, &array); err != nil {
			return appendString(dst, text)
		}
		if len(array.Elements) == 0 {
			return append(dst, "[]"...)
		}
		return appendElements(dst, array.Dims, array.Elements, element)
	}
}

func appendElements(dst []byte, dimensions []pgtype.ArrayDimension, elements []pgtype.Text, element valueWriter) []byte {
	switch {
	case len(dimensions) == 0 && elements[0].Valid:
		return element(dst, []byte(elements[0].String))
	case len(dimensions) == 0:
		return append(dst, "null"...)
	}
	dst = append(dst, '[')
	stride := len(elements) / int(dimensions[0].Length)
	for i := 0; i < len(elements); i += stride {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendElements(dst, dimensions[1:], elements[i:i+stride], element)
	}
	return append(dst, ']')
}
