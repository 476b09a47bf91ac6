package stores

import (
	"reflect"
	"strings"

	"github.com/weir/weir/internal/state"
	"github.com/weir/weir/internal/wire"
)

// The compiler copies every method of a generic type, promoted ones too, several times for each
// K and V, into each package that declares state. So what needs neither is kept in plain types,
// and the types that are embedded have few methods or none.

// cell is a cached entry.
type cell[K comparable, V any] struct {
	key   K
	value V
	status
}

func (c *cell[K, V]) parts() parts { return parts{&c.status, &c.key, &c.value} }

func (c *cell[K, V]) clear() {
	var zero V
	c.value, c.live, c.expires = zero, false, 0
}

// table is what all kinds of state share.
type table[K comparable] struct {
	disk      *state.Table
	keys      *wire.KeyCodec[K]
	normalize func(K) K
	keyBuf    []byte
	keeper    keeper
}

func newTable[K comparable, V any](s *state.Store, info state.Info, cache state.Cache) table[K] {
	keys, badKeys := wire.ForKey[K]()
	values, badValues := wire.For[V]()
	t := table[K]{keys: keys, keeper: newKeeper(s.NewTable(info, cache), reflect.TypeFor[K](), reflect.TypeFor[V](), reflect.TypeFor[cell[K, V]](), badKeys, badValues)}
	if t.disk = t.keeper.disk; keys != nil {
		t.normalize = keys.Normalizer()
	}
	t.keeper.appendValue = func(dst []byte, v any) ([]byte, error) { return values.Append(dst, v.(*V)) }
	t.keeper.decodeValue = func(data []byte, v any) ([]byte, error) { return values.Decode(data, v.(*V)) }
	return t
}

// newKeeper returns a keeper, without codecs, of cells with such keys and values.
func newKeeper(disk *state.Table, key, value, cell reflect.Type, problems ...error) keeper {
	disk.Types = func() state.Types { return state.Types{Key: wire.DescribeType(key), Value: wire.DescribeType(value)} }
	for _, err := range problems {
		disk.Fail(err)
	}
	return keeper{disk: disk, overhead: int(cell.Size()+2*key.Size()) + 32, inline: pointerFree(cell), typical: firstGuess}
}

func pointerFree(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return pointerFree(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !pointerFree(field.Type) {
				return false
			}
		}
		return true
	default:
		return t.Kind() <= reflect.Complex128
	}
}

// admit counts a new cell for key into the cache.
func admit[K comparable, V any](k *keeper, c *cell[K, V], key K) {
	c.key = key
	if s, ok := any(&c.key).(*string); ok {
		*s = strings.Clone(*s) // A decoded string may pin its whole record.
	}
	k.resize(&c.status, k.typical)
}
