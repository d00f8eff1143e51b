package source_test

import (
	"fmt"
	"strings"
	"testing"
)

func rowChange(op, table, newRow, oldRow string) string {
	return fmt.Sprintf(`{"op":%q,"schema":"public","table":%q,"new":%s,"old":%s}`, op, table, newRow, oldRow)
}

// columnValues has a column's type, a value in SQL, and its JSON.
var columnValues = [][3]string{
	{"text", `E'Zoë "<&>" \\ \n\x01'`, `"Zoë \"<&>\" \\ \n\u0001"`},
	{"text", `'42'`, `"42"`},
	{"text", `NULL`, `null`},
	{"boolean", `true`, `true`},
	{"boolean", `false`, `false`},
	{"bigint", `-9223372036854775808`, `-9223372036854775808`},
	{"numeric", `123456789012345678901234567890.10`, `123456789012345678901234567890.10`},
	{"numeric", `'NaN'`, `"NaN"`},
	{"float8", `0.1::float8 + 0.2::float8`, `0.30000000000000004`},
	{"float8", `1e100`, `1e+100`},
	{"real", `'-Infinity'`, `"-Infinity"`},
	{"json", `'{"a": [1, null]}'`, `{"a": [1, null]}`},
	{"jsonb", `'"text"'`, `"text"`},
	{"timestamptz", `'2030-01-02 03:04:05.5+02'`, `"2030-01-02T01:04:05.5Z"`},
	{"timestamptz", `'infinity'`, `"infinity"`},
	{"timestamp", `'2030-01-02 03:04:05'`, `"2030-01-02T03:04:05"`},
	{"date", `'2030-01-02'`, `"2030-01-02"`},
	{"interval", `'90 minutes'`, `"PT1H30M"`},
	{"bytea", `'ab'`, `"\\x6162"`},
	{"uuid", `'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'`, `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`},
	{"int[]", `'{}'`, `[]`},
	{"int[]", `'{{1,2},{3,NULL}}'`, `[[1,2],[3,null]]`},
	{"int[]", `'[0:1]={7,8}'`, `[7,8]`},
	{"text[]", `ARRAY['a,b', 'NULL', NULL, '"}', '']`, `["a,b","NULL",null,"\"}",""]`},
	{"jsonb[]", `ARRAY['{"a": true}'::jsonb]`, `[{"a": true}]`},
	{"mood", `'glad'`, `"glad"`},
	{"mood[]", `'{glad}'`, `["glad"]`},
	{"_odd", `'glad'`, `"glad"`},
	{"quantity", `3`, `3`},
}

var rowBehaviours = map[string]func(*testing.T, *shop){
	"values keep their kinds, whatever the database's defaults": func(t *testing.T, s *shop) {
		var columns, values, want []string
		for i, each := range columnValues {
			columns, values = append(columns, fmt.Sprintf("c%d %s", i, each[0])), append(values, each[1])
			want = append(want, fmt.Sprintf(`"c%d":%s`, i, each[2]))
		}
		for _, setting := range []string{"TimeZone = 'Asia/Tokyo'", "DateStyle = German", "extra_float_digits = 0", "bytea_output = escape", "client_encoding = LATIN1"} {
			s.do(t, "ALTER DATABASE "+s.Config().Database+" SET "+setting)
		}
		reader := acquire(t, s.open(t, roomy))
		s.do(t, "CREATE TYPE mood AS ENUM ('glad'); CREATE TYPE _odd AS ENUM ('glad'); CREATE DOMAIN quantity AS int",
			"CREATE TABLE kinds ("+strings.Join(columns, ", ")+"); ALTER PUBLICATION belfry ADD TABLE kinds",
			"INSERT INTO kinds VALUES ("+strings.Join(values, ", ")+")")
		batch, err := reader.Fetch(t.Context())
		must(t, err)
		if row := rowChange("insert", "kinds", "{"+strings.Join(want, ",")+"}", "null"); string(batch[0].Payload) != row || batch[0].Subject != "kinds" {
			t.Errorf("%s gave\n%s, want\n%s", batch[0].Subject, batch[0].Payload, row)
		}
	},
	"a row has what Postgres knows of it, and no more": func(t *testing.T, s *shop) {
		reader, long := acquire(t, s.open(t, roomy)), strings.Repeat("x", 5000)
		s.do(t, "CREATE TABLE notes (id int PRIMARY KEY, done boolean, body text); ALTER TABLE notes ALTER body SET STORAGE EXTERNAL",
			"CREATE TABLE unpublished (id int); ALTER PUBLICATION belfry ADD TABLE notes")
		for _, step := range [][4]string{
			{"INSERT INTO unpublished VALUES (1); INSERT INTO notes VALUES (1, NULL, '" + long + "')", "insert", `{"id":1,"done":null,"body":"` + long + `"}`, `null`},
			{"UPDATE notes SET done = false", "update", `{"id":1,"done":false}`, `null`},
			{"UPDATE notes SET id = 2", "update", `{"id":2,"done":false}`, `{"id":1}`},
			{"ALTER TABLE notes REPLICA IDENTITY FULL; UPDATE notes SET done = true", "update", `{"id":2,"done":true,"body":"` + long + `"}`, `{"id":2,"done":false,"body":"` + long + `"}`},
			{"ALTER TABLE notes DROP body; DELETE FROM notes", "delete", `null`, `{"id":2,"done":true}`},
			{`TRUNCATE notes; ALTER TABLE notes REPLICA IDENTITY DEFAULT, ADD "a""b" int; INSERT INTO notes VALUES (3)`, "insert", `{"id":3,"done":null,"a\"b":null}`, `null`},
			{"DELETE FROM notes", "delete", `null`, `{"id":3}`},
		} {
			s.do(t, step[0])
			expect(t, reader, rowChange(step[1], "notes", step[2], step[3]))
		}
	},
	"equal rows of one COPY have their own positions, and their partitioned table's name": func(t *testing.T, s *shop) {
		reader := acquire(t, s.open(t, roomy))
		s.do(t, "CREATE TABLE visits (day int) PARTITION BY RANGE (day); CREATE TABLE visits_rest PARTITION OF visits DEFAULT",
			"ALTER PUBLICATION belfry ADD TABLE visits")
		_, err := s.PgConn().CopyFrom(t.Context(), strings.NewReader("1\n1\n"), "COPY visits FROM STDIN")
		must(t, err)
		row := rowChange("insert", "visits", `{"day":1}`, "null")
		if entries := expect(t, reader, row, row); entries[0].Position == entries[1].Position {
			t.Errorf("both are at %s", entries[0].Position)
		}
	},
	"a publication's name is never SQL, and is found as SQL would find it": func(t *testing.T, s *shop) {
		s.do(t, `CREATE TABLE t (id int); CREATE PUBLICATION "it's ""A"", b" FOR TABLE t; CREATE PUBLICATION MyTables FOR TABLE t`)
		quoted, folded := acquire(t, s.open(t, roomy, `publication: 'it''s "A", b'`)), acquire(t, connectShop(t, s.url).open(t, roomy, "publication: MyTables"))
		s.do(t, "INSERT INTO t VALUES (1)")
		expect(t, quoted, rowChange("insert", "t", `{"id":1}`, "null"))
		expect(t, folded, rowChange("insert", "t", `{"id":1}`, "null"))
	},
	"a stray byte in a SQL_ASCII database holds up nothing": func(t *testing.T, s *shop) {
		s.do(t, "CREATE DATABASE legacy TEMPLATE template0 ENCODING 'SQL_ASCII'")
		legacy := connectShop(t, strings.Replace(s.url, s.Config().Database, "legacy", 1))
		reader := acquire(t, legacy.open(t, roomy))
		legacy.do(t, `CREATE TABLE t (name text); ALTER PUBLICATION belfry ADD TABLE t`, `INSERT INTO t VALUES (E'Zo\xeb')`)
		expect(t, reader, rowChange("insert", "t", `{"name":"Zo\ufffd"}`, "null"))
	},
}
