package ledger

import (
	"encoding/binary"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
)

// Everything in this file is a stored format: the reach column of an item's entry.

const (
	// maxAttempts is the most that an item keeps.
	maxAttempts = 20
	// attemptBytes holds a channel, an outcome and a time.
	attemptBytes = 10
)

// A value is stored as its index here.
var (
	storedVias     = []inbox.Via{inbox.ViaWebhook, inbox.ViaPush, inbox.ViaEmail}
	storedOutcomes = []inbox.ReachOutcome{
		inbox.ReachSent, inbox.ReachFailed, inbox.ReachDeadLetter, inbox.ReachPostponed, inbox.ReachHeld,
		inbox.SkippedNoSubscription, inbox.SkippedNoAddress, inbox.SkippedPreference,
	}
)

// UnpackAttempts reads an entry's reach column. The oldest comes first.
func UnpackAttempts(packed []byte) (attempts []inbox.Attempt) {
	for ; len(packed) >= attemptBytes; packed = packed[attemptBytes:] {
		if via, outcome := int(packed[0]), int(packed[1]); via < len(storedVias) && outcome < len(storedOutcomes) {
			at := Instant(int64(binary.BigEndian.Uint64(packed[2:])))
			attempts = append(attempts, inbox.Attempt{Via: storedVias[via], At: at, Outcome: storedOutcomes[outcome]})
		}
	}
	return attempts
}

// WithAttempt adds to a reach column. A full one loses a failure first, so that
// one channel's retries do not push out what another has done.
func WithAttempt(packed []byte, next inbox.Attempt) []byte {
	attempts := UnpackAttempts(packed)
	if len(attempts) >= maxAttempts {
		oldest := max(0, slices.IndexFunc(attempts, func(a inbox.Attempt) bool { return a.Outcome == inbox.ReachFailed }))
		attempts = slices.Delete(attempts, oldest, oldest+1)
	}
	attempts = append(attempts, next)
	slices.SortStableFunc(attempts, func(a, b inbox.Attempt) int { return a.At.Compare(b.At) })
	packed = make([]byte, 0, attemptBytes*len(attempts))
	for _, a := range attempts {
		packed = append(packed, byte(slices.Index(storedVias, a.Via)), byte(slices.Index(storedOutcomes, a.Outcome)))
		packed = binary.BigEndian.AppendUint64(packed, uint64(a.At.UnixMicro()))
	}
	return packed
}
