package cdc

import (
	"encoding/json"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
)

// A type is taken for an array by its name alone, so its values may be any text.
func FuzzAnyTextGivesJSON(f *testing.F) {
	for _, seed := range []string{`{}`, `{{a,b},{NULL,"\""}}`, `[0:1]={a,b}`, `{{a},{b,c}}`, `[1:5]={a}`, `[1:0]={a}`, `{a,{b}}`, `{`, "\xff"} {
		f.Add([]byte(seed))
	}
	write := arrayOf(pgtype.NewMap(), appendString)
	f.Fuzz(func(t *testing.T, text []byte) {
		if written := write(nil, append([]byte{}, text...)); !json.Valid(written) {
			t.Errorf("%q gave %s", text, written)
		}
	})
}
