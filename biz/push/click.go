package push

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/link"
)

const clickPurpose link.Purpose = "push click"

// Click is the right to mark one item clicked. A service worker has no user's
// token, so each message brings this with it.
type Click struct {
	Inbox identity.Inbox
	seq   int64
	// An inbox that was erased counts from 1 again, so a number alone could mean a later item.
	createdAt time.Time
}

func clickToken(links *link.Signer, id identity.Inbox, item *inbox.Item) string {
	data := binary.BigEndian.AppendUint64(nil, uint64(item.Seq))
	return links.Token(clickPurpose, id, binary.BigEndian.AppendUint64(data, uint64(item.CreatedAt.UnixMicro())))
}

// ParseClick verifies a body whose token is a message's click.
func ParseClick(links *link.Signer, body []byte) (Click, error) {
	fields, err := document.Fields(body, "token")
	if err != nil {
		return Click{}, err
	}
	if fields["token"] == nil {
		return Click{}, errs.MissingField.Field("token", "is required: the push message's click")
	}
	token, err := fields["token"].Text("token")
	if err != nil {
		return Click{}, err
	}
	id, data, err := links.Verify(clickPurpose, token)
	if err != nil || len(data) != 16 {
		return Click{}, errs.TokenInvalid.Field("token", "is not the click of a push message from this gateway")
	}
	seq, micros := binary.BigEndian.Uint64(data), binary.BigEndian.Uint64(data[8:])
	return Click{Inbox: id, seq: int64(seq), createdAt: time.UnixMicro(int64(micros))}, nil
}

// Record marks the item read and clicked. It does nothing if the item is gone.
func (c Click) Record(ctx context.Context, lister inbox.Lister, responder inbox.Responder) error {
	seqs := []int64{c.seq}
	listing, err := lister.List(ctx, c.Inbox, inbox.Query{Limit: 1, Status: inbox.ListAll, Seqs: seqs, Peek: true})
	if err != nil || len(listing.Items) == 0 || !listing.Items[0].CreatedAt.Equal(c.createdAt) {
		return err
	}
	_, err = responder.Click(ctx, c.Inbox, seqs)
	return err
}
