package redis

import "bytes"

func (s *session) read() error {
	replies := newReplyReader(s)
	for {
		next, err := replies.next()
		if err != nil {
			return err
		}
		switch string(next.kind) {
		case "pong":
			signal(s.ponged)
		case "message":
			s.heard.Store(true)
			s.accept(next.channel, next.payload)
		}
	}
}

func (s *session) accept(channel, payload []byte) {
	if string(channel) == s.probeChannel {
		signal(s.probed)
		return
	}
	if s.bus.origin.sent(payload) {
		return
	}
	message, err := decodeMessage(bytes.Clone(payload))
	if err != nil {
		s.bus.metrics.unreadable.Inc()
		return
	}
	message.Channel = string(channel[len(s.prefix):])
	s.arrived = append(s.arrived, message)
}

// Read feeds the reply reader, which calls it only when its buffer is used up:
// the moment to hand over what has arrived.
func (s *session) Read(p []byte) (int, error) {
	if len(s.arrived) > 0 {
		s.delivering.Store(true)
		s.bus.metrics.received.Add(float64(len(s.arrived)))
		s.bus.listener.Receive(s.arrived)
		s.delivering.Store(false)
		clear(s.arrived)
		s.arrived = s.arrived[:0]
	}
	return s.conn.Read(p)
}
