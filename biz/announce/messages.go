package announce

import (
	"time"

	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/fanout"
	"github.com/belfry-gateway/belfry/inbox"
)

const (
	// Past maxFrameBytes a commit goes as hints: Redis drops a subscriber that
	// is 32 MB behind.
	maxFrameBytes = 1 << 20
	// Small frames may take more, since reading each back would cost far more than
	// sending it, and a full group of them is what a busy gateway commits.
	smallFrameBytes    = 1 << 10
	maxSmallFrameBytes = 4 << 20
	hintBytes          = 128
	// A live event for more users than this goes once, on the tenant's channel.
	maxLiveInboxes = 8
)

func frameBytes(entry *inbox.Entry) int {
	const idBytes = 16
	size := frame.Overhead + idBytes*len(entry.Selection.Seqs) + len(entry.Preferences)
	if entry.Item != nil {
		size += len(entry.Item.EventID) + len(entry.Item.Topic) + len(entry.Item.Chosen) + entry.Item.Size()
	}
	return size
}

// heldBytes is about the memory that a commit keeps alive, in which the items of
// one event share its content.
func heldBytes(commit inbox.Commit) int {
	size := 0
	var previous *inbox.Content
	for _, change := range commit.Changes {
		for i := range change.Entries {
			if entry := &change.Entries[i]; entry.Item != nil && entry.Item.Content != previous {
				previous = entry.Item.Content
				size += previous.Size()
			}
			size += hintBytes + len(change.Entries[i].Preferences)
		}
	}
	return min(size, stageBytes/8)
}

func commitMessages(commit inbox.Commit) (messages []fanout.Message, size int) {
	entries := 0
	for _, change := range commit.Changes {
		entries += len(change.Entries)
		for i := range change.Entries {
			size += frameBytes(&change.Entries[i])
		}
	}
	messages = make([]fanout.Message, len(commit.Changes))
	if commit.Partial || size > max(maxFrameBytes, min(entries*smallFrameBytes, maxSmallFrameBytes)) {
		for i, change := range commit.Changes {
			messages[i] = hintMessage(inbox.Hint{Inbox: change.Inbox, Seq: change.Prev.Seq + int64(len(change.Entries))})
		}
		return messages, len(messages) * hintBytes
	}
	for i := range commit.Changes {
		messages[i] = entriesMessage(&commit.Changes[i])
	}
	return messages, size
}

func entriesMessage(change *inbox.Change) fanout.Message {
	message := fanout.Message{
		Channel: change.Inbox.Key(),
		Kind:    fanout.KindEntries,
		Seq:     change.Prev.Seq,
		Tag:     change.Prev.Tag,
		Entries: make([]fanout.Entry, len(change.Entries)),
		SentAt:  arrival(change.ArrivedAt),
	}
	hash := change.Inbox.Hash()
	for i := range change.Entries {
		entry := &change.Entries[i]
		var counts *inbox.Counts
		if i == len(change.Entries)-1 {
			counts = &change.Counts
		}
		// Each frame has memory of its own, so that a queue holds no more than it counts.
		encoded := frame.AppendEntry(make([]byte, 0, frameBytes(entry)), hash, entry, false, counts)
		message.Entries[i] = fanout.Entry{Tag: entry.Tag, Frame: encoded}
	}
	return message
}

// arrival is when a publish came, or now for a change that no publish waits for.
func arrival(at time.Time) int64 {
	if at.IsZero() {
		at = time.Now()
	}
	return at.UnixMicro()
}

func hintMessage(hint inbox.Hint) fanout.Message {
	return fanout.Message{Channel: hint.Inbox.Key(), Kind: fanout.KindHint, Seq: hint.Seq}
}

func liveMessages(event *inbox.Event) []fanout.Message {
	message := fanout.Message{
		Kind:   fanout.KindLive,
		SentAt: arrival(event.ArrivedAt),
		Frame:  frame.AppendLive(make([]byte, 0, event.Size()+frame.Overhead), event),
	}
	if len(event.Users) == 0 || len(event.Users) > maxLiveInboxes {
		message.Channel, message.Users, message.Topic = event.Tenant.Key(), event.Users, event.Topic
		if len(event.Except) > 0 {
			message.Kind, message.Users = fanout.KindLiveExcept, event.Except
		}
		return []fanout.Message{message}
	}
	messages := make([]fanout.Message, len(event.Users))
	for i, user := range event.Users {
		message.Channel = event.Tenant.Inbox(user).Key()
		messages[i] = message
	}
	return messages
}
