package belfry

import "github.com/belfry-gateway/belfry/sdk/go/internal/api"

// The models are generated from the API's definition. A field's zero value means
// that it is absent, and Data is a json.RawMessage that travels byte for byte.
type (
	// Event is what a backend publishes. It needs a Type, and exactly one of
	// Users, Topic and Everyone.
	Event = api.Event
	// Escalation posts a webhook if an item is not Unless (by default, read)
	// After a time such as "10m". [Steps] makes one for other channels.
	Escalation = api.Escalation
	// Actor is who caused an event: an ID, a Name and an AvatarURL, each optional.
	Actor = api.Actor
	// ItemAction is a button on an item. It needs an ID and a Label.
	ItemAction = api.ItemAction
	// PublishResult has the event's ID, Status and Recipients, and whether it
	// is the Replayed answer to an earlier publish.
	PublishResult = api.PublishResult
	// EventReport has an event's Status, and how many Recipients it has reached,
	// been Delivered to, Seen by and Read by.
	EventReport = api.EventReport
	// MemberPage has some of a topic's Users. Next is empty on the last page.
	MemberPage = api.MemberPage
	// TopicPage has some of a user's Topics. Next is empty on the last page.
	TopicPage = api.TopicPage
	// UserPresence says whether a User is Online, and with how many Connections.
	UserPresence = api.UserPresence
	// DeadLetter is what a source gave, or a webhook held, that could not be used.
	DeadLetter = api.DeadLetter
	// DeadLetterPage has Items, oldest first. Next is empty on the last page.
	DeadLetterPage = api.DeadLetterPage
	// Item is an event as it stands in one inbox.
	Item = api.Item
	// InboxPage has Items, newest first, their Counts, and the Cursor from which
	// a subscription continues them. Next is empty on the last page. Tenant and
	// User say whose they are.
	InboxPage = api.InboxPage
	// Counts are an inbox's Unread and Unseen items. The higher Version is newer.
	Counts = api.Counts
	// CategoryCounts are one category's Unread and Unseen items.
	CategoryCounts = api.CategoryCounts
	// LiveEvent is an event that is delivered but never stored.
	LiveEvent = api.LiveEvent
	// ChoiceResult has the Item and the Counts after a choice.
	ChoiceResult = api.ChoiceResult

	// Preferences have a user's Switches for Categories and Topics, QuietHours and a TimeZone.
	Preferences = api.Preferences
	// PreferencesResult adds their Version, the app's Available categories and its Channels.
	PreferencesResult = api.PreferencesResult
	// Switches turn the Inbox, Push and Email on or off. A nil one is not set.
	Switches = api.Switches
	// QuietHours run From one time of day, such as "22:00", To another.
	QuietHours = api.QuietHours
	// Category is one that the app declares, with its Label and whether it is Required.
	Category = api.Category

	// Delivery says whether an event is stored.
	Delivery = api.Delivery
	// Status is how far an event has come.
	Status = api.EventStatus
	// Receipt is how far an item has come.
	Receipt = api.Receipt
	// Action changes the state of items.
	Action = api.Action
	// ActionStyle says how a button looks.
	ActionStyle = api.ActionStyle
	// Filter chooses items by their state.
	Filter = api.ListInboxParamsStatus
)

// The kinds of Delivery. Durable is the default.
const (
	Durable = api.DeliveryDurable
	Live    = api.DeliveryLive
)

// The values of Status.
const (
	StatusStored    = api.EventStatusStored
	StatusSent      = api.EventStatusSent
	StatusScheduled = api.EventStatusScheduled
	StatusQueued    = api.EventStatusQueued
	StatusRetracted = api.EventStatusRetracted
)

// The values of Receipt.
const (
	ReceiptDelivered = api.ReceiptDelivered
	ReceiptSeen      = api.ReceiptSeen
	ReceiptRead      = api.ReceiptRead
)

// The values of Action.
const (
	ActionSeen      = api.ActionSeen
	ActionRead      = api.ActionRead
	ActionUnread    = api.ActionUnread
	ActionArchive   = api.ActionArchive
	ActionUnarchive = api.ActionUnarchive
	ActionDelete    = api.ActionDelete
)

// The values of ActionStyle. A plain button has none.
const (
	StylePrimary = api.ActionStylePrimary
	StyleDanger  = api.ActionStyleDanger
)

// The values of Filter. Only the last three show archived items.
const (
	FilterUnread   = api.ListInboxParamsStatusUnread
	FilterRead     = api.ListInboxParamsStatusRead
	FilterArchived = api.ListInboxParamsStatusArchived
	FilterSnoozed  = api.ListInboxParamsStatusSnoozed
	FilterAll      = api.ListInboxParamsStatusAll
)
