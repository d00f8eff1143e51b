package ledger

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sort"
)

// Everything in this file is a stored format: a column that holds several values.

// packParts joins values, each after its length. It leaves out the empty ones at
// the end, so parts can be added, and none at all is NULL.
func packParts(parts ...[]byte) (packed []byte) {
	for len(parts) > 0 && len(parts[len(parts)-1]) == 0 {
		parts = parts[:len(parts)-1]
	}
	for _, part := range parts {
		packed = append(binary.AppendUvarint(packed, uint64(len(part))), part...)
	}
	return packed
}

// cutPart returns the first of packed parts, or nil if that is empty or there is none.
func cutPart(packed []byte) (part, rest []byte) {
	length, size := binary.Uvarint(packed)
	if size <= 0 || length > uint64(len(packed)-size) {
		return nil, nil
	}
	end := size + int(length)
	if length > 0 {
		part = packed[size:end:end]
	}
	return part, packed[end:]
}

// extras is what only some events have. It is one column, which is NULL for the others.
type extras struct {
	display           []byte
	topic, groupTitle string
	required          bool
}

func (x extras) pack() []byte {
	var required []byte
	if x.required {
		required = []byte{1}
	}
	return packParts(x.display, []byte(x.topic), []byte(x.groupTitle), required)
}

func unpackExtras(packed []byte) extras {
	display, packed := cutPart(packed)
	topic, packed := cutPart(packed)
	groupTitle, packed := cutPart(packed)
	required, _ := cutPart(packed)
	return extras{display, string(topic), string(groupTitle), required != nil}
}

// details is what only some items have. It is one column, which is NULL for the others.
type details struct {
	chosen string
	count  int64
	// anchor is the number of the item whose timer escalates a group, and anchorTag its time.
	anchor, anchorTag int64
	// snoozedUntil counts only while the item is snoozed.
	snoozedUntil, clickedAt int64
	// anchorUnless is the mark of the receipt that the anchor's timer waits for.
	anchorUnless int64
	// createdAt is the time that an imported item shows.
	createdAt int64
	steps     stepState
}

func (d *details) numbers() []*int64 {
	return []*int64{&d.count, &d.anchor, &d.anchorTag, &d.snoozedUntil, &d.clickedAt, &d.anchorUnless, &d.createdAt}
}

func packVarints(numbers []*int64) (packed []byte) {
	for _, number := range numbers {
		packed = binary.AppendVarint(packed, *number)
	}
	return packed
}

// unpackVarints gives 0 to the numbers that an older row lacks.
func unpackVarints(packed []byte, numbers []*int64) {
	for _, number := range numbers {
		value, size := binary.Varint(packed)
		*number, packed = value, packed[max(size, 0):]
	}
}

func (d details) pack() []byte {
	if d == (details{}) {
		return nil
	}
	return packParts(packVarints(d.numbers()), []byte(d.chosen), d.steps.pack())
}

func unpackDetails(packed []byte) (d details) {
	numbers, packed := cutPart(packed)
	chosen, packed := cutPart(packed)
	steps, _ := cutPart(packed)
	unpackVarints(steps, d.steps.numbers())
	d.chosen = string(chosen)
	unpackVarints(numbers, d.numbers())
	return d
}

// NameSet is a set of names, as their sorted hashes.
type NameSet []byte

const hashBytes = 8

func hashName(name string) int64 {
	sum := sha256.Sum256([]byte(name))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

func newNameSet(names []string) NameSet {
	hashes := make([]int64, len(names))
	for i, name := range names {
		hashes[i] = hashName(name)
	}
	slices.Sort(hashes)
	return PackNumbers(hashes)
}

// Has reports whether the name is in the set.
func (s NameSet) Has(name string) bool { return len(s) > 0 && s.hasHash(hashName(name)) }

func (s NameSet) hasHash(hash int64) bool {
	_, found := sort.Find(len(s)/hashBytes, func(i int) int {
		return cmp.Compare(hash, int64(binary.BigEndian.Uint64(s[i*hashBytes:])))
	})
	return found
}
