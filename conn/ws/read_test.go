package ws

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	gobwas "github.com/gobwas/ws"
)

const testLimit = 300

type transcript []string

func (t *transcript) Text(message []byte) { *t = append(*t, "text "+string(message)) }
func (t *transcript) Ping(payload []byte) { *t = append(*t, "ping "+string(payload)) }
func (t *transcript) Pong()               { *t = append(*t, "pong") }
func (t *transcript) Close(code uint16)   { *t = append(*t, fmt.Sprint("close ", code)) }

// decode feeds input in pieces through a buffer that is then overwritten, as a reader's is.
func decode(t *testing.T, input []byte, pieceBytes int) (events transcript, _ Decoder) {
	var decoder Decoder
	for piece := range slices.Chunk(input, pieceBytes) {
		piece = bytes.Clone(piece)
		if violation := decoder.Decode(piece, testLimit, &events); violation != nil {
			events = append(events, fmt.Sprint("violation ", violation.Code))
		}
		clear(piece)
		if held := decoder.partial; held != nil && len(held.frame)+len(held.message) > testLimit+gobwas.MaxHeaderSize+maxShortLength {
			t.Fatalf("the decoder holds %d and %d bytes", len(held.frame), len(held.message))
		}
	}
	return events, decoder
}

func sent(op gobwas.OpCode, final bool, payload string) string {
	return string(gobwas.MustCompileFrame(gobwas.MaskFrameWith(gobwas.NewFrame(op, final, []byte(payload)), [4]byte{1, 2, 3, 4})))
}

func text(payload string) string  { return sent(gobwas.OpText, true, payload) }
func begin(payload string) string { return sent(gobwas.OpText, false, payload) }
func more(payload string) string  { return sent(gobwas.OpContinuation, false, payload) }
func end(payload string) string   { return sent(gobwas.OpContinuation, true, payload) }
func ping(payload string) string  { return sent(gobwas.OpPing, true, payload) }

func closing(code uint16, reason string) string {
	return sent(gobwas.OpClose, true, string([]byte{byte(code >> 8), byte(code)})+reason)
}

var full = strings.Repeat("x", testLimit)

var readCases = map[string]struct{ input, want string }{
	"messages":                       {text("a") + text("") + text("é"), "text a|text |text é"},
	"exactly the limit":              {text(full) + text(full), "text " + full + "|text " + full},
	"fragments":                      {begin("a") + more("") + more("b") + end("c") + text("d"), "text abc|text d"},
	"empty fragments":                {begin("") + end(""), "text "},
	"a character split in two":       {begin("\xc3") + end("\xa9"), "text é"},
	"control frames in between":      {begin(full) + ping("p") + sent(gobwas.OpPong, true, "q") + end(""), "ping p|pong|text " + full},
	"the longest ping":               {ping(full[:125]), "ping " + full[:125]},
	"a ping that is not text":        {ping("\xff"), "ping \xff"},
	"a close in between":             {begin("a") + closing(1000, "") + end("b"), "close 1000"},
	"a close without a code":         {sent(gobwas.OpClose, true, "") + text("ignored"), "close 0"},
	"one byte over the limit":        {text(full + "x"), "violation 1009"},
	"fragments over the limit":       {begin(full) + end("x"), "violation 1009"},
	"a huge length alone":            {"\x81\xff\x7f\xff\xff\xff\xff\xff\xff\xff\x01\x02\x03\x04", "violation 1009"},
	"a length with its top bit set":  {"\x81\xff\x80\x00\x00\x00\x00\x00\x00\x00\x01\x02\x03\x04", "violation 1002"},
	"unmasked":                       {text("a") + "\x81\x01b" + text("ignored"), "text a|violation 1002"},
	"a reserved bit":                 {"\xc1" + text("a")[1:], "violation 1002"},
	"a reserved data opcode":         {sent(3, true, ""), "violation 1002"},
	"a reserved control opcode":      {sent(11, true, ""), "violation 1002"},
	"a continuation of nothing":      {end("a"), "violation 1002"},
	"a message within a message":     {begin("a") + text("b"), "violation 1002"},
	"a fragmented ping":              {sent(gobwas.OpPing, false, ""), "violation 1002"},
	"a ping that is too long":        {ping(full[:126]), "violation 1002"},
	"binary":                         {sent(gobwas.OpBinary, true, "a"), "violation 1003"},
	"bad UTF-8":                      {text("\xff"), "violation 1007"},
	"a surrogate":                    {begin("\xed\xa0") + end("\x80"), "violation 1007"},
	"a character cut off":            {begin("a") + end("\xc3"), "violation 1007"},
	"half a close code":              {sent(gobwas.OpClose, true, "\x03"), "violation 1002"},
	"a close reason that is not UTF": {closing(1000, "\xff"), "violation 1007"},
}

func TestDecode(t *testing.T) {
	for name, c := range readCases {
		for _, pieceBytes := range []int{1, 2, 7, 4096} {
			events, decoder := decode(t, []byte(c.input), pieceBytes)
			if got := strings.Join(events, "|"); got != c.want {
				t.Errorf("%s, %d bytes at a time: got %q, want %q", name, pieceBytes, got, c.want)
			}
			if decoder.partial != nil {
				t.Errorf("%s, %d bytes at a time: memory is held between messages", name, pieceBytes)
			}
		}
	}
}

func TestCloseCodes(t *testing.T) {
	valid := []uint16{1000, 1001, 1002, 1003, 1007, 1011, 1012, 1014, 3000, 4999}
	for _, code := range append([]uint16{0, 999, 1004, 1005, 1006, 1015, 1016, 2999, 5000, 65535}, valid...) {
		want := "violation 1002"
		if slices.Contains(valid, code) {
			want = fmt.Sprint("close ", code)
		}
		if events, _ := decode(t, []byte(closing(code, "why")), 64); !slices.Equal(events, transcript{want}) {
			t.Errorf("code %d: got %q, want %q", code, events, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range readCases {
		f.Add([]byte(c.input), uint8(2))
	}
	f.Fuzz(func(t *testing.T, input []byte, pieceBytes uint8) {
		whole, _ := decode(t, input, len(input)+1)
		if pieces, _ := decode(t, input, int(pieceBytes)+1); !slices.Equal(whole, pieces) {
			t.Fatalf("whole: %q; in pieces: %q", whole, pieces)
		}
		for i, event := range whole {
			kind, rest, _ := strings.Cut(event, " ")
			if kind == "text" && (len(rest) > testLimit || !utf8.ValidString(rest)) {
				t.Fatalf("let through %q", rest)
			}
			if (kind == "close" || kind == "violation") && i != len(whole)-1 {
				t.Fatalf("went on after the end: %q", whole)
			}
		}
	})
}
