package inboxtest

import (
	"golang.org/x/sync/errgroup"

	"github.com/belfry-gateway/belfry/inbox"
)

var linkTests = []test{
	{"replicas share one key for links, which lasts", sharedLinkKey},
	{"a link's patch creates no inbox", patchWithoutInbox},
}

func sharedLinkKey(f *fixture) {
	var group errgroup.Group
	var keys [2][]byte
	for i, store := range []inbox.Store{f.store, f.replica()} {
		group.Go(func() (err error) {
			keys[i], err = store.LinkKey(f.ctx)
			return err
		})
	}
	f.must(group.Wait())
	f.reopen()
	later, err := f.store.LinkKey(f.ctx)
	f.must(err)
	equal(f, "the replicas' keys", keys, [2][]byte{later, later})
	equal(f, "a key is long", len(later) >= 26, true)
}

func patchWithoutInbox(f *fixture) {
	_, err := f.store.PatchExistingPreferences(f.ctx, alice, []byte(muteAll), nil)
	f.fails(err, inbox.ErrNoInbox)
	equal(f, "inboxes", f.rows("belfry_heads"), 0)

	f.publish(Event("e1", alice.User))
	patched, err := f.store.PatchExistingPreferences(f.ctx, alice, []byte(muteAll), nil)
	f.must(err)
	equal(f, "the version", patched.Version, 2)
	equal(f, "the stored preferences", f.preferences(alice), patched)
}
