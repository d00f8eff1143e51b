package testhistory

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
)

const (
	checkPause = 20 * time.Millisecond
	// retainedItems is the default retention. Past it, items are pruned, which the
	// history would take for a loss.
	retainedItems = 10_000
)

// tenants hold the same user ids, and would collide if joined to them carelessly.
var tenants = []string{"", "acme", "acme:"}

// Options shape a workload.
type Options struct {
	// URLs are the replicas. The first must be up at the end.
	URLs []string
	// WithRelease says that one of them is the release, whose frames have no topic.
	WithRelease bool
	Apps        []testclient.App
	// Users is how many ids there are. Each is used in every app and in three tenants.
	Users      int
	Publishers int
	// Pause is a publisher's mean rest between events.
	Pause time.Duration
	// Seed fixes every choice, though not how the goroutines interleave.
	Seed uint64
	// Webhooks, unless nil, is where the apps' escalations go. It adds half as many
	// publishers and users again, with every kind of event and change.
	Webhooks *Receiver
	// Batched is how many events AddBatches will be asked for. They need Webhooks,
	// and get enough users of their own to stay within retention.
	Batched int
}

// Workload is publishers that retry until acknowledged, and two clients for each
// inbox. One stays connected while it can, so that a lost message has to be
// repaired; the other drops at random, and resumes on any replica and transport.
type Workload struct {
	options Options
	history *History

	// ctx ends at Stop, or with the first failure as its cause.
	ctx     context.Context
	fail    context.CancelCauseFunc
	running sync.WaitGroup
	seeds   *rand.Rand

	// plainUsers and batchUsers get plain events alone. Nothing reaches them once the publishers
	// pause, so no timer can repair the loss of their last message.
	plainUsers, batchUsers []string
	mixedUsers             []string
	followed               []followed
	// unready counts the clients that have not yet been connected, and the topics.
	unready atomic.Int64
	// topicsReady is closed once the topics have their members.
	topicsReady chan struct{}

	paused atomic.Bool
	// batchesOnly holds back the publishers of single events.
	batchesOnly atomic.Bool
	// calling counts the actors that are in the middle of something.
	calling atomic.Int64
	// unbatched is how many of the events of AddBatches no publisher has yet taken on.
	unbatched                          atomic.Int64
	plainEvents, replayed              atomic.Int64
	acknowledged, changes, connections atomic.Int64
}

type followed struct {
	user    testclient.User
	clients []*Client
}

// Stats count a workload's work so far.
type Stats struct {
	Acknowledged int64
	// Replayed counts the single events whose first reply was lost.
	Replayed int64
	// Changes counts edits, retractions and users' actions.
	Changes     int64
	Connections int64
}

var errStopped = errors.New("the workload was stopped")

// Start starts a workload, which runs until Stop or the end of ctx.
func Start(ctx context.Context, options Options) *Workload {
	w := &Workload{options: options, history: NewHistory(), seeds: rand.New(rand.NewPCG(options.Seed, 0)), topicsReady: make(chan struct{})}
	w.ctx, w.fail = context.WithCancelCause(ctx)
	w.plainUsers = names("", options.Users)
	for _, user := range w.everyInbox(w.plainUsers) {
		w.follow(user, restless, nil)
	}
	if options.Webhooks != nil {
		w.startMix()
	}
	for number := range options.Publishers {
		w.spawn(func(random *rand.Rand) error { return w.publishPlain(number, random) })
	}
	return w
}

func names(prefix string, count int) (all []string) {
	for number := range count {
		all = append(all, prefix+strconv.Itoa(number))
	}
	return all
}

func (w *Workload) everyInbox(names []string) (users []testclient.User) {
	for _, app := range w.options.Apps {
		for _, tenant := range tenants {
			for _, name := range names {
				users = append(users, testclient.User{App: app, Tenant: tenant, Name: name})
			}
		}
	}
	return users
}

func (w *Workload) spawn(work func(random *rand.Rand) error) {
	random := rand.New(rand.NewPCG(w.seeds.Uint64(), 0))
	w.running.Go(func() {
		if err := work(random); err != nil {
			w.fail(err)
		}
	})
}

// Stop ends the workload and waits for it. It is safe to repeat.
func (w *Workload) Stop() {
	w.fail(errStopped)
	w.running.Wait()
}

// Pause keeps publishers and users from starting anything. What is under way goes on.
func (w *Workload) Pause() { w.paused.Store(true) }

// Resume undoes Pause.
func (w *Workload) Resume() { w.paused.Store(false) }

// Stats returns the counts so far.
func (w *Workload) Stats() Stats {
	return Stats{w.acknowledged.Load(), w.replayed.Load(), w.changes.Load(), w.connections.Load()}
}

// Tally returns that of the history.
func (w *Workload) Tally() Tally { return w.history.Tally() }

// AwaitEvents waits until every client has connected, and so many more single,
// plain events have been acknowledged.
func (w *Workload) AwaitEvents(ctx context.Context, events int64) error {
	if err := w.await(ctx, func() bool { return w.unready.Load() == 0 }); err != nil {
		return fmt.Errorf("%d clients never connected: %w", w.unready.Load(), err)
	}
	goal := w.plainEvents.Load() + events
	if err := w.await(ctx, func() bool { return w.plainEvents.Load() >= goal }); err != nil {
		return fmt.Errorf("publishes are not acknowledged: %w", err)
	}
	return nil
}

// Settle pauses the workload, and waits until each call has its answer and each
// client all that those answers promise to be committed.
func (w *Workload) Settle(ctx context.Context) error { return w.settle(ctx, Committed) }

// Finish is Settle, and also waits for fan-outs, schedules, expiries and
// escalations. The last of them is due within Horizon of the last answer.
func (w *Workload) Finish(ctx context.Context) error { return w.settle(ctx, Background) }

func (w *Workload) settle(ctx context.Context, scope Scope) error {
	w.Pause()
	if err := w.await(ctx, func() bool { return w.calling.Load() == 0 }); err != nil {
		return fmt.Errorf("%d calls are not acknowledged: %w", w.calling.Load(), err)
	}
	if events := w.history.fullest(); events > retainedItems {
		return fmt.Errorf("one inbox was sent %d events, and only %d are retained: the run needs more users", events, retainedItems)
	}
	var violations error
	err := w.await(ctx, func() bool {
		violations = w.history.Check(scope)
		scope = min(scope, Background) // What is still wrong stays open.
		return violations == nil || w.history.Broken()
	})
	if w.options.Webhooks != nil {
		err = errors.Join(err, w.options.Webhooks.Check())
	}
	return errors.Join(err, violations)
}

// CompareLists requires each client's list and counts, built from its frames, to
// equal the gateway's, and then checks the whole history once more. Call it last.
func (w *Workload) CompareLists(ctx context.Context) error {
	if err := w.Finish(ctx); err != nil {
		return err
	}
	// An escalation that is not owed needs its chance to be posted.
	routine.Sleep(ctx, time.Until(w.history.lastEscalation().Add(Horizon)))
	for _, each := range w.followed {
		if err := w.compareList(ctx, each); err != nil {
			return err
		}
	}
	return w.settle(ctx, Everything)
}

func (w *Workload) compareList(ctx context.Context, f followed) error {
	var listed testclient.Page
	for _, client := range f.clients {
		var difference, failed error
		// Counts may follow the last item in a frame of their own, and an item that no
		// client got in time may expire after the list.
		err := w.await(ctx, func() bool {
			if listed.Cursor == "" || listed.Version < client.mirror.Version() {
				listed, failed = f.user.Client(w.options.URLs[0]).ListAll(ctx)
			}
			difference = client.mirror.Compare(w.asFramed(listed, &client.mirror))
			return failed != nil || difference == nil
		})
		if err := errors.Join(failed, difference, err); err != nil {
			return fmt.Errorf("%s: %w", client.name, err)
		}
	}
	return nil
}

// asFramed leaves the topic out of the items that a client may have had from the release.
func (w *Workload) asFramed(listed testclient.Page, mirror *testclient.Mirror) testclient.Page {
	listed.Items = slices.Clone(listed.Items)
	for i, item := range listed.Items {
		if framed, _ := mirror.Item(item.ID); w.options.WithRelease && framed.Topic == "" {
			listed.Items[i].Topic = ""
		}
	}
	return listed
}

func (w *Workload) await(ctx context.Context, done func() bool) error {
	for w.ctx.Err() == nil && !done() {
		if !routine.Sleep(ctx, checkPause) {
			return ctx.Err()
		}
	}
	return context.Cause(w.ctx)
}
