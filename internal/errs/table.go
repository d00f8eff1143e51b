package errs

import "slices"

// The table of errors, from which docs/errors.md is made. A code is A-BBB-CCCC:
// whose fault, the area, a number. Rows are added, never changed.
var (
	MalformedJSON       = define("4-001-0001", "malformed_json", 400, "The body is not one valid JSON value in UTF-8.")
	InvalidField        = define("4-001-0002", "invalid_field", 400, "A field or parameter has a value that it cannot have.")
	MissingField        = define("4-001-0003", "missing_field", 400, "A required field or parameter is absent.")
	UnknownField        = define("4-001-0004", "unknown_field", 400, "The route has no such field or parameter.")
	NestingTooDeep      = define("4-001-0005", "nesting_too_deep", 400, "The JSON nests deeper than the limit.")
	MalformedRequest    = define("4-001-0006", "malformed_request", 400, "The HTTP request, its compression or its WebSocket handshake is broken.")
	RouteNotFound       = define("4-001-0007", "route_not_found", 404, "No route has this path.")
	MethodNotAllowed    = define("4-001-0008", "method_not_allowed", 405, "The route does not take this method.")
	UnsupportedEncoding = define("4-001-0009", "unsupported_encoding", 415, "The `Content-Encoding` or the `Transfer-Encoding` names a compression other than `gzip`.")
	RequestTimeout      = define("4-001-0010", "request_timeout", 408, "The request did not arrive in time.")

	TokenExpired       = define("4-002-0001", "token_expired", 401, "The token's `exp` has passed.")
	TokenInvalid       = define("4-002-0002", "token_invalid", 401, "The token does not verify, or lacks a required claim.")
	TokenRevoked       = define("4-002-0003", "token_revoked", 401, "The user's tokens were revoked after this one was issued.")
	CredentialsMissing = define("4-002-0004", "credentials_missing", 401, "The request has no API key and no token.")
	APIKeyInvalid      = define("4-002-0005", "api_key_invalid", 401, "No app has this API key.")
	IdentityMismatch   = define("4-002-0006", "identity_mismatch", 403, "An `app`, `tenant` or `user` parameter disagrees with the credentials.")
	OriginNotAllowed   = define("4-002-0007", "origin_not_allowed", 403, "The app does not allow the request's `Origin`.")
	ScopeMissing       = define("4-002-0008", "scope_missing", 403, "The API key lacks the scope that the route needs.")

	IDConflict         = define("4-003-0001", "id_conflict", 422, "The event's id is known, with other content.")
	EventExpired       = define("4-003-0002", "event_expired", 400, "The event expires before it can be delivered.")
	EventNotFound      = define("4-003-0003", "event_not_found", 404, "No retained event has this id.")
	DeadLetterNotFound = define("4-003-0004", "dead_letter_not_found", 404, "The app has no dead letter with this id.")
	MapFailed          = define("4-003-0005", "map_failed", 422, "A source's jq map failed on a message.")
	NotScheduled       = define("4-003-0006", "not_scheduled", 409, "The event cannot be moved, since its delivery has begun.")
	ItemNotFound       = define("4-003-0007", "item_not_found", 404, "The inbox has no item with this id.")
	AlreadyChosen      = define("4-003-0008", "already_chosen", 409, "Another of the item's actions was chosen first.")
	PushNotConfigured  = define("4-003-0009", "push_not_configured", 400, "The app has no `push.private_key`.")

	EventTooLarge      = define("4-004-0001", "event_too_large", 413, "One event is larger than the limit.")
	RequestTooLarge    = define("4-004-0002", "request_too_large", 413, "The body, after decompression, or the batch is larger than the limit.")
	TooManyRecipients  = define("4-004-0003", "too_many_recipients", 413, "The request has more recipients than the limit.")
	HeadersTooLarge    = define("4-004-0004", "headers_too_large", 431, "The request line and headers are larger than the limit.")
	RateLimited        = define("4-004-0005", "rate_limited", 429, "The tenant or the client is over its rate.")
	TooManyConnections = define("4-004-0006", "too_many_connections", 429, "The user is at the connection cap.")

	Internal             = define("5-005-0001", "internal", 500, "A fault in Belfry. The log has the cause, under the request id.")
	StoreUnavailable     = define("5-005-0002", "store_unavailable", 503, "The store is away or refuses writes. After a publish the outcome is unknown: retry with the same id.")
	Overloaded           = define("5-005-0003", "overloaded", 503, "The replica has no room for more work, bodies, replies or connections.")
	ShuttingDown         = define("5-005-0004", "shutting_down", 503, "The replica is draining. Another one can take the request.")
	FanoutUnavailable    = define("5-005-0005", "fanout_unavailable", 503, "Redis is away, and the request needs every replica.")
	TokenKeysUnavailable = define("5-005-0006", "token_keys_unavailable", 503, "The token's key is not known, and the app's JWKS cannot be fetched now.")
)

var table []*Kind

func define(code, reason string, status int, meaning string) *Kind {
	kind := &Kind{Code: code, Reason: reason, Status: status, Meaning: meaning}
	table = append(table, kind)
	return kind
}

// Table returns every kind, in the order of its codes' areas.
func Table() []*Kind { return slices.Clone(table) }
