package ledger

import (
	"github.com/belfry-gateway/belfry/inbox"
)

// A head's mutes are all that delivery needs of its preferences, and come with its
// lock. They have the topics that are off, anyCategory if categories are off by
// default, and the categories that differ from that default. The names are a stored format.
const (
	anyCategory    = "*"
	categoryPrefix = "c"
	topicPrefix    = "t"
)

var anyCategoryHash = hashName(anyCategory)

func mutesOf(preferences *inbox.Preferences) NameSet {
	off := func(switches inbox.Switches) bool { return switches.Inbox != nil && !*switches.Inbox }
	var names []string
	offByDefault := off(preferences.Categories[inbox.AnyCategory])
	if offByDefault {
		names = append(names, anyCategory)
	}
	for category, switches := range preferences.Categories {
		if category != "" && switches.Inbox != nil && off(switches) != offByDefault {
			names = append(names, categoryPrefix+category)
		}
	}
	for topic, switches := range preferences.Topics {
		if topic != "" && off(switches) {
			names = append(names, topicPrefix+topic)
		}
	}
	return newNameSet(names)
}

// marksIn returns the marks with which the event arrives in an inbox.
func (e *Event) marksIn(h *Head) int64 {
	if len(h.mutes) == 0 || e.required || e.importMarks != 0 {
		return e.importMarks
	}
	if e.categoryHash == 0 {
		e.categoryHash, e.topicHash = hashName(categoryPrefix+e.content.Category), hashName(topicPrefix+e.topic)
	}
	mutes := NameSet(h.mutes)
	if mutes.hasHash(e.topicHash) || mutes.hasHash(e.categoryHash) != mutes.hasHash(anyCategoryHash) {
		return markArchived | markMuted
	}
	return 0
}
