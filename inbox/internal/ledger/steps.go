package ledger

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

// A receipt is stored as its index here.
var storedReceipts = [...]inbox.Receipt{inbox.ReceiptDelivered, inbox.ReceiptSeen, inbox.ReceiptRead}

func receiptIndex(receipt inbox.Receipt) int {
	return slices.Index(storedReceipts[:], cmp.Or(receipt, inbox.ReceiptRead))
}

// packSteps is a stored format. It puts the earliest step first.
func packSteps(steps []inbox.Step) (packed []byte) {
	if len(steps) == 0 {
		return nil
	}
	for _, step := range slices.SortedStableFunc(slices.Values(steps), func(a, b inbox.Step) int { return cmp.Compare(a.After, b.After) }) {
		var digest byte
		if step.Digest {
			digest = 1
		}
		packed = append(packed, byte(slices.Index(storedVias, cmp.Or(step.Via, inbox.ViaWebhook))), byte(receiptIndex(step.Unless)), digest)
		packed = binary.BigEndian.AppendUint64(packed, uint64(step.After.Microseconds()))
	}
	return packed
}

// unpackSteps returns the detail of each step's timer.
func (e *Escalation) unpackSteps() (steps []Escalation) {
	const stepBytes = 11
	for packed := range slices.Chunk(e.Steps, stepBytes) {
		steps = append(steps, Escalation{
			Step: len(steps) + 1, Via: storedVias[packed[0]], Unless: string(storedReceipts[packed[1]]), Digest: packed[2] != 0,
			After: int64(binary.BigEndian.Uint64(packed[3:])), Traceparent: e.Traceparent, Tracestate: e.Tracestate,
		})
	}
	return steps
}

// stepState is the part of an item's details that steps need. It is a stored format.
type stepState struct {
	// digests has the digestBit of each digest step that no message has settled.
	digests int64
	// anchors has, for each receipt, the item of a group whose timers run the steps that wait for it.
	anchors [len(storedReceipts)]inbox.Position
}

func (s *stepState) numbers() []*int64 {
	a := &s.anchors
	return []*int64{&s.digests, &a[0].Seq, &a[0].Tag, &a[1].Seq, &a[1].Tag, &a[2].Seq, &a[2].Tag}
}

func (s stepState) pack() []byte {
	if s == (stepState{}) {
		return nil
	}
	return packVarints(s.numbers())
}

// digestBit stands for a digest step, whose number counts from 1.
func digestBit(step, receipt int, via inbox.Via) int64 {
	position := ((step-1)*len(storedReceipts) + receipt) * 2
	if via == inbox.ViaEmail {
		position++
	}
	return 1 << position
}

// stepping is what one transaction gathers for the timers of an event's steps.
type stepping struct {
	steps []Escalation
	// items has, for each receipt, the inbox and number of each item that needs its steps' timers.
	items   [len(storedReceipts)][]int64
	lastTag int64
}

// startSteps returns a new item with the steps that it awaits. joined is the unread item of its group
// that it replaces, if any, whose steps run on for each receipt that the group has never had.
func (b *Book) startSteps(h *Head, event *Event, item, joined ItemState) ItemState {
	if len(event.Escalation.Steps) == 0 && joined.details == nil {
		return item
	}
	var state stepState
	before := unpackDetails(joined.details).steps
	for r, receipt := range storedReceipts {
		if joined.Marks&markReopened != 0 || !joined.Awaits(receipt, h.acked) {
			continue
		}
		state.anchors[r] = before.anchors[r]
		for step := 1; step <= inbox.MaxSteps; step++ {
			state.digests |= before.digests & (digestBit(step, r, inbox.ViaWebhook) | digestBit(step, r, inbox.ViaEmail))
		}
	}
	// An item that arrives with marks is muted or imported.
	if len(event.Escalation.Steps) > 0 && item.Marks == 0 {
		b.timeSteps(event, item, &state)
	}
	if state == (stepState{}) {
		return item
	}
	return item.with(func(d *details) { d.steps = state })
}

func (b *Book) timeSteps(event *Event, item ItemState, state *stepState) {
	if event.stepping == nil {
		event.stepping, b.stepping = &stepping{steps: event.Escalation.unpackSteps()}, append(b.stepping, event)
	}
	s := event.stepping
	var timed [len(storedReceipts)]bool
	for _, step := range s.steps {
		r := receiptIndex(inbox.Receipt(step.Unless))
		if state.anchors[r].Seq != 0 {
			continue
		}
		if timed[r] = true; step.Digest {
			state.digests |= digestBit(step.Step, r, step.Via)
		}
	}
	for r := range timed {
		if !timed[r] {
			continue
		}
		s.items[r], s.lastTag = append(s.items[r], item.Inbox, item.Seq), max(s.lastTag, item.Tag)
		if event.content.GroupTitle != "" {
			state.anchors[r] = inbox.Position{Seq: item.Seq, Tag: item.Tag}
		}
	}
}

// saveSteps gives each step one timer for all its items.
func (b *Book) saveSteps() {
	for _, event := range b.stepping {
		for _, step := range event.stepping.steps {
			if items := event.stepping.items[receiptIndex(inbox.Receipt(step.Unless))]; items != nil {
				b.addTimer(event, step, event.stepping.lastTag, items)
			}
		}
		event.stepping = nil
	}
	b.stepping = nil
}

func (b *Book) addTimer(event *Event, escalation Escalation, since int64, items []int64) {
	if event.content.GroupTitle != "" {
		escalation.Group = event.keyDigest
	}
	b.Tasks.Add(&tasks.Task{
		Queue: tasks.Timers, Tenant: TenantDigest(event.tenant), DueAt: since + escalation.After,
		Detail: escalation.Detail(), Items: PackNumbers(items),
	})
	if escalation.After == 0 {
		b.Wake(tasks.Timers)
	}
}

// Anchor returns the item from whose time the steps that wait for a receipt count:
// the first of a group, or else this one.
func (i ItemState) Anchor(receipt inbox.Receipt) (anchor inbox.Position, grouped bool) {
	if anchor = unpackDetails(i.details).steps.anchors[receiptIndex(receipt)]; anchor.Seq != 0 {
		return anchor, true
	}
	return inbox.Position{Seq: i.Seq, Tag: i.Tag}, false
}

// AwaitsDigest reports whether no message has settled a digest step for the item.
func (i ItemState) AwaitsDigest(step *Escalation) bool {
	return unpackDetails(i.details).steps.digests&digestBit(step.Step, receiptIndex(inbox.Receipt(step.Unless)), step.Via) != 0
}

// NextDigest returns the earliest digest step by a channel for which the item is
// still owed, in an inbox that is acked so far.
func (i ItemState) NextDigest(via inbox.Via, acked int64) (step Escalation, found bool) {
	digests := unpackDetails(i.details).steps.digests
	for number := 1; number <= inbox.MaxSteps; number++ {
		for r, receipt := range storedReceipts {
			if digests&digestBit(number, r, via) != 0 && i.Awaits(receipt, acked) {
				return Escalation{Step: number, Via: via, Unless: string(receipt), Digest: true}, true
			}
		}
	}
	return step, false
}

// AfterDigest returns the item with a digest step settled, and the earlier ones by its channel.
func (i ItemState) AfterDigest(step *Escalation) ItemState {
	return i.with(func(d *details) {
		for number := 1; number <= step.Step; number++ {
			for r := range storedReceipts {
				d.steps.digests &^= digestBit(number, r, step.Via)
			}
		}
	})
}

// SaveDigests saves what AfterDigest returned, at most once after reading the item.
func (b *Book) SaveDigests(item ItemState) {
	b.restated.Add(item.Inbox, item.Seq, item.shelf, item.Marks, item.details)
}

// QueueDetailed queues the reading of a locked inbox's newest unread items that may await a digest.
func (b *Book) QueueDetailed(h *Head, limit int64, into *[]ItemState) {
	b.Tx.Queue("detailed_items", sqldb.Into(into, (*ItemState).Fields), shelfKey(h.ID, shelfUnread), limit)
}
