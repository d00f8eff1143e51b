package socket

const (
	// heapFactor is what a queued byte costs the process: the collector lets the
	// heap grow to twice what is live.
	heapFactor = 2
	// tightQueueBytes bounds each queue once half of the budget is spent, so that
	// clients wait for room long before any has to be closed.
	tightQueueBytes = 16 << 10
)

func (p *Pool) spent() int64 { return heapFactor * p.queued.Load() }

func (p *Pool) queueBytes() int {
	if 2*p.spent() > p.limits.Budget {
		return min(p.limits.QueueBytes, tightQueueBytes)
	}
	return p.limits.QueueBytes
}

// shed closes the sockets that have had a queue longest, until the budget holds.
// The caller holds no Socket.mu.
func (p *Pool) shed() {
	for p.spent() > p.limits.Budget {
		oldest := p.oldestBacklogged()
		if oldest == nil {
			return
		}
		oldest.close(true)
	}
}

func (p *Pool) oldestBacklogged() (oldest *Socket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if first := p.backlogged.Front(); first != nil {
		oldest, _ = first.Value.(*Socket)
	}
	return oldest
}
