package conn

import (
	"github.com/belfry-gateway/belfry/conn/ws"
)

// socketEvents is a client as its socket and its decoder see it.
type socketEvents client

func (e *socketEvents) Received(data []byte) {
	if e.transport != WebSocket {
		return
	}
	if violation := e.decoder.Decode(data, e.lane.hub.options.ClientMessageBytes, e); violation != nil {
		(*client)(e).end(&ending{code: violation.Code, reason: violation.Reason})
	}
}

func (e *socketEvents) Drained() {
	e.whileOpen(func(c *client) {
		c.overdrawn = false
		c.followLocked(c.feed.Drained(), causeBacklog)
	})
}

func (e *socketEvents) Stalled() { (*client)(e).end(tooSlow) }

func (e *socketEvents) Closed(bool) { (*client)(e).end(clientLeft) }

func (e *socketEvents) Text([]byte) {}

func (e *socketEvents) Ping(payload []byte) {
	e.whileOpen(func(c *client) {
		pong := ws.AppendPong(nil, payload)
		if !c.socket.Room().Admits(1, len(pong)) {
			if c.overdrawn {
				return
			}
			c.overdrawn = true
		}
		c.socket.Send(pong, 1)
	})
}

func (e *socketEvents) Pong() {
	e.whileOpen(func(c *client) { c.pulse.ponged() })
}

func (e *socketEvents) Close(code uint16) {
	e.whileOpen(func(c *client) {
		c.endLocked(clientLeft)
		c.socket.Finish(ws.AppendClose(nil, code, ""))
	})
}

func (e *socketEvents) whileOpen(work func(*client)) {
	e.lane.mu.Lock()
	defer e.lane.mu.Unlock()
	if e.ended == nil {
		work((*client)(e))
	}
}
