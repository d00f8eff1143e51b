package ledger

import (
	"github.com/belfry-gateway/belfry/inbox"
)

// shownBytes bounds the content that a transaction reads only in order to announce it.
const shownBytes = 4 << 20

// show appends an edit for each of some items, as the book has left them.
func (b *Book) show(seqs map[*Head][]int64) error {
	total := 0
	for _, some := range seqs {
		total += len(some)
	}
	if total == 0 {
		return nil
	}
	b.saveEntries()
	read := map[*Head]*[]*inbox.Item{}
	for h, some := range seqs {
		read[h] = new([]*inbox.Item)
		b.Tx.Queue("items", intoItems(read[h]), h.ID, some, int64(shownBytes/total))
	}
	err := b.Tx.Flush()
	for h, items := range read {
		for _, item := range *items {
			b.commit.Partial = b.commit.Partial || item.EventID == ""
			b.appendEdit(h, item)
		}
	}
	return err
}
