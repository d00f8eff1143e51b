package conn

// Census counts open streams and waiting polls.
type Census struct{ WebSocket, SSE, Poll int64 }

// Total is their sum.
func (c Census) Total() int64 { return c.WebSocket + c.SSE + c.Poll }

// Plus adds two counts.
func (c Census) Plus(other Census) Census {
	return Census{c.WebSocket + other.WebSocket, c.SSE + other.SSE, c.Poll + other.Poll}
}

// Connections counts this replica's, by app. Its cost does not grow with them.
func (h *Hub) Connections() map[string]Census {
	byApp := map[string]Census{}
	for _, l := range h.lanes {
		l.locked(func() {
			for app, open := range l.open {
				byApp[app] = byApp[app].Plus(Census{open[WebSocket], open[SSE], open[longPoll]})
			}
		})
	}
	return byApp
}

// countLocked notes that a client's stream has started, with 1, or ended, with -1.
func (c *client) countLocked(change int64) {
	c.lane.hub.metrics.connections[c.transport].Add(float64(change))
	app := c.roster.owner.App
	open := c.lane.open[app]
	open[c.transport] += change
	c.lane.open[app] = open
}
