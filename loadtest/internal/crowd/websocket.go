package crowd

import (
	"encoding/binary"
	"fmt"

	"github.com/gobwas/ws"
)

// cutFrame returns the payload of the server's frame at the start of data, and
// the frame's size, which is 0 if it is not yet whole. Libraries read frames from
// an io.Reader, which would take a buffer for each connection.
func cutFrame(data []byte) (payload []byte, size int) {
	if len(data) < 2 {
		return nil, 0
	}
	start, length := 2, uint64(data[1]&0x7f)
	switch {
	case length == 126 && len(data) >= 4:
		start, length = 4, uint64(binary.BigEndian.Uint16(data[2:]))
	case length == 127 && len(data) >= 10:
		start, length = 10, binary.BigEndian.Uint64(data[2:])
	}
	if length > uint64(len(data)-start) {
		return nil, 0
	}
	size = start + int(length)
	return data[start:size], size
}

func (c *client) webSocketFrame(data []byte) (int, error) {
	payload, size := cutFrame(data)
	if size == 0 {
		return 0, nil
	}
	switch op, final := ws.OpCode(data[0]&0x0f), data[0]&0x80 != 0; {
	case op == ws.OpPing:
		return size, c.send(ws.OpPong, payload)
	case op == ws.OpClose:
		code, reason := ws.ParseCloseFrameData(payload)
		return size, fmt.Errorf("the server closed with %d %s", code, reason)
	case op.IsControl():
		return size, nil
	case !final:
		c.fragments = append(c.fragments, payload...)
		return size, nil
	case c.fragments != nil:
		payload, c.fragments = append(c.fragments, payload...), nil
	}
	return size, c.message(payload)
}

func (c *client) send(op ws.OpCode, payload []byte) error {
	frame, err := ws.CompileFrame(ws.MaskFrame(ws.NewFrame(op, true, payload)))
	if err == nil {
		_, err = c.conn.Write(frame)
	}
	return err
}
