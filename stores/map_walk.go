package stores

import (
	"bytes"
	"errors"
	"iter"
	"slices"

	"github.com/weir/weir/internal/state"
)

const (
	smallGroup  = 4096 // A map up to this size is cached whole when it is first walked.
	firstPage   = 8
	largestPage = 512
)

// ascend returns the key's entries that have a value, from an encoded M on. It
// works a page at a time, so that the loop may use the state.
func (m *mapCache[K, M, V]) ascend(key K, from []byte) iter.Seq[*mapEntry[K, M, V]] {
	return func(yield func(*mapEntry[K, M, V]) bool) {
		var page []*mapEntry[K, M, V]
		for size, more := firstPage, true; more; {
			g := m.group(key, false)
			if g == nil {
				return
			}
			if page, more = m.page(g, from, size, page[:0]); more {
				from, size = append(slices.Clip(page[len(page)-1].order), 0), min(4*size, largestPage)
			}
			edits, seals := m.edits, m.seals
			for _, e := range page {
				if m.edits != edits && m.seals != seals {
					// The cache need not hold what was changed since the page was read.
					from, size, more = e.order, firstPage, true
					break
				}
				if m.edits != edits {
					e = m.newest(e)
				}
				if e.live && !yield(e) {
					return
				}
			}
		}
	}
}

// newest returns the cached entry that stands in e's place, or else e.
func (m *mapCache[K, M, V]) newest(e *mapEntry[K, M, V]) *mapEntry[K, M, V] {
	if g := m.groups[e.group.key]; g != nil {
		if cached, ok := g.entries.Get(&e.link); ok {
			return cached.entry.(*mapEntry[K, M, V])
		}
	}
	return e
}

// page returns the group's next entries, and whether more may follow.
func (m *mapCache[K, M, V]) page(g *mapGroup[K, M, V], from []byte, size int, page []*mapEntry[K, M, V]) ([]*mapEntry[K, M, V], bool) {
	if !g.complete && !g.large {
		m.warm(g)
	}
	g.entries.AscendGreaterOrEqual(&link{order: from}, func(l *link) bool {
		e := l.entry.(*mapEntry[K, M, V])
		e.used, page = true, append(page, e)
		return len(page) < size
	})
	if !g.complete {
		sealed, _ := m.sealed(g, from, size)
		page = append(page, sealed...)
		// The sort is stable, so of two entries for one M the cached one is kept.
		slices.SortStableFunc(page, func(a, b *mapEntry[K, M, V]) int { return bytes.Compare(a.order, b.order) })
		page = slices.CompactFunc(page, func(a, b *mapEntry[K, M, V]) bool { return bytes.Equal(a.order, b.order) })
	}
	return page[:min(size, len(page))], len(page) >= size
}

// sealed reads the group's first sealed entries from an encoded M on, and caches
// none. It goes past the limit to read all long keys that start alike, because the
// table has those in no order.
func (m *mapCache[K, M, V]) sealed(g *mapGroup[K, M, V], from []byte, limit int) (entries []*mapEntry[K, M, V], more bool) {
	ordered := func(raw []byte) []byte { return raw[:min(len(raw), state.OrderedKeyLen)] }
	first := slices.Concat(g.prefix, from)
	var last []byte
	m.disk.Scan(g.prefix, ordered(first), func(raw, value []byte) bool {
		if more = len(entries) >= limit && !bytes.Equal(ordered(raw), last); more || bytes.Compare(raw, first) < 0 {
			return !more
		}
		e := g.newEntry(raw[len(g.prefix):])
		sub, rest, err := m.keys.DecodeOrdered(e.order)
		if err == nil && len(rest) > 0 {
			err = errors.New("a stored key is of another type")
		}
		m.disk.Fail(err)
		e.key = sub
		m.keeper.decode(e.parts(), raw, value)
		m.keeper.release(&e.status)
		entries, last = append(entries, e), append(last[:0], ordered(raw)...)
		return err == nil
	})
	return entries, more
}

// warm caches the whole group, or finds that it is large.
func (m *mapCache[K, M, V]) warm(g *mapGroup[K, M, V]) {
	entries, more := m.sealed(g, nil, smallGroup)
	if g.large = more; g.large {
		return
	}
	if len(entries) == 0 {
		m.disk.Missed()
	}
	for _, e := range entries {
		if !g.entries.Has(&e.link) {
			g.entries.ReplaceOrInsert(&e.link)
			m.disk.Account(int(e.size), 0)
		}
	}
	g.complete = true
}
