package stores

import (
	"bytes"

	"github.com/google/btree"

	"github.com/weir/weir/internal/state"
	"github.com/weir/weir/internal/wire"
)

const groupOverhead = 256 // Bytes of a group, its tree and its map slot.

type mapEntry[K, M comparable, V any] struct {
	cell[M, V]
	link
	group *mapGroup[K, M, V]
}

// A link is an entry's place in its group's tree, which so is of one type for all maps.
type link struct {
	order []byte // The entry's M, encoded.
	entry any
}

type tree = btree.BTreeG[*link]

func newTree(nodes *btree.FreeListG[*link]) *tree {
	return btree.NewWithFreeListG(16, func(a, b *link) bool { return bytes.Compare(a.order, b.order) < 0 }, nodes)
}

// mapGroup holds the cached entries of one key.
type mapGroup[K, M comparable, V any] struct {
	key      K
	prefix   []byte // Of its entries' keys in the table.
	entries  *tree
	complete bool // All entries with a value are cached.
	large    bool // Too large to cache whole.
}

type mapCache[K, M comparable, V any] struct {
	table[M]
	outer    *wire.KeyCodec[K]
	groups   map[K]*mapGroup[K, M, V]
	nodes    *btree.FreeListG[*link]
	changed  []*mapEntry[K, M, V]
	probe    link
	complete bool // A key without a group has no entries.

	edits, seals int // By these counts a walk knows that its page is out of date.
}

func (m *mapCache[K, M, V]) open(s state.Scope[K], name, kind string) {
	m.groups, m.nodes = make(map[K]*mapGroup[K, M, V]), btree.NewFreeListG[*link](btree.DefaultFreeListSize)
	m.table = newTable[M, V](s.Store, state.Info{Operator: s.Operator, Name: name, Kind: kind}, m)
	var err error
	m.outer, err = wire.ForKey[K]()
	m.disk.Fail(err)
	m.disk.Types = func() state.Types {
		return state.Types{Key: wire.Describe[K](), Sub: wire.Describe[M](), Value: wire.Describe[V]()}
	}
	m.disk.GroupLen = func(key []byte) int {
		ordered := key[:min(len(key), state.OrderedKeyLen-state.PrefixLen)]
		if _, rest, err := m.outer.DecodeOrdered(ordered); err == nil {
			return len(ordered) - len(rest)
		}
		return len(key) // It is too long for a filter.
	}
	m.disk.Owner, m.complete = s.Owner, m.disk.Empty()
}

// group returns the key's group, or nil if it surely has no entries and create is
// false.
func (m *mapCache[K, M, V]) group(key K, create bool) *mapGroup[K, M, V] {
	if normalize := m.outer.Normalizer(); normalize != nil {
		key = normalize(key)
	}
	g := m.groups[key]
	if g == nil && (create || !m.complete) {
		g = &mapGroup[K, M, V]{key: key, prefix: m.outer.AppendOrdered(m.disk.Key(nil), key)}
		g.complete = m.complete || m.disk.Lacks(g.prefix)
		g.entries = newTree(m.nodes)
		m.groups[key] = g
		m.disk.Account(groupOverhead+len(g.prefix), 0)
	}
	return g
}

func (m *mapCache[K, M, V]) cached(g *mapGroup[K, M, V], sub M) *mapEntry[K, M, V] {
	m.probe.order = m.keys.AppendOrdered(m.probe.order[:0], sub)
	l, ok := g.entries.Get(&m.probe)
	if !ok {
		return nil
	}
	e := l.entry.(*mapEntry[K, M, V])
	e.used = true
	return e
}

func (g *mapGroup[K, M, V]) newEntry(order []byte) *mapEntry[K, M, V] {
	e := &mapEntry[K, M, V]{group: g}
	e.link = link{bytes.Clone(order), e}
	return e
}

// add caches an entry without a value, for the M that cached has just missed.
func (m *mapCache[K, M, V]) add(g *mapGroup[K, M, V], sub M) *mapEntry[K, M, V] {
	if m.normalize != nil {
		sub = m.normalize(sub)
	}
	e := g.newEntry(m.probe.order)
	admit(&m.keeper, &e.cell, sub)
	g.entries.ReplaceOrInsert(&e.link)
	return e
}

func (m *mapCache[K, M, V]) find(key K, sub M, create bool) *mapEntry[K, M, V] {
	g := m.group(key, create)
	if g == nil {
		return nil
	}
	e := m.cached(g, sub)
	if e != nil || g.complete && !create {
		return e
	}
	if e = m.add(g, sub); !g.complete {
		m.keeper.load(e.parts(), m.encode(e))
	}
	return e
}

// overwrite returns an entry, marked as changed, without reading it.
func (m *mapCache[K, M, V]) overwrite(key K, sub M) *mapEntry[K, M, V] {
	g := m.group(key, true)
	e := m.cached(g, sub)
	if e == nil {
		e = m.add(g, sub)
		e.stored = !g.complete
	}
	m.change(e)
	return e
}

func (m *mapCache[K, M, V]) change(e *mapEntry[K, M, V]) {
	if m.edits++; m.keeper.touch(&e.status) {
		m.changed = append(m.changed, e)
	}
}

func (m *mapCache[K, M, V]) encode(e *mapEntry[K, M, V]) []byte {
	m.keyBuf = append(append(m.keyBuf[:0], e.group.prefix...), e.order...)
	return m.keyBuf
}

func (m *mapCache[K, M, V]) Seal() {
	m.seals++
	for _, e := range m.changed {
		if m.keeper.seal(e.parts(), m.encode(e)); !e.live {
			m.drop(e)
			m.dropIfEmpty(e.group)
		}
	}
	clear(m.changed)
	m.changed = m.changed[:0]
}

func (m *mapCache[K, M, V]) Evict(enough func() bool) {
	var doomed []*mapEntry[K, M, V]
	for range 2 {
		for _, g := range m.groups {
			if enough() {
				return
			}
			doomed = doomed[:0]
			g.entries.Ascend(func(l *link) bool {
				if e := l.entry.(*mapEntry[K, M, V]); !spare(&e.status) {
					doomed = append(doomed, e)
				}
				return true
			})
			for _, e := range doomed {
				g.complete = g.complete && !e.live
				m.drop(e)
			}
			m.dropIfEmpty(g)
		}
	}
}

func (m *mapCache[K, M, V]) drop(e *mapEntry[K, M, V]) {
	e.group.entries.Delete(&e.link)
	m.keeper.release(&e.status)
}

func (m *mapCache[K, M, V]) dropIfEmpty(g *mapGroup[K, M, V]) {
	if g.entries.Len() == 0 {
		m.complete = m.complete && g.complete
		delete(m.groups, g.key)
		m.disk.Account(-groupOverhead-len(g.prefix), 0)
	}
}
