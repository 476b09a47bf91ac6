package integration

import (
	"cmp"
	"errors"
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"
)

// committed returns the app's group offsets for a topic.
func (c *cluster) committed(topic string) offsets {
	c.t.Helper()
	fetched, err := c.admin.FetchOffsets(c.t.Context(), c.app)
	if !errors.Is(err, kerr.GroupIDNotFound) {
		check(c.t, err)
	}
	found := make(offsets)
	for partition, o := range fetched[topic] {
		if o.Err == nil && o.At >= 0 {
			found[partition] = o.At
		}
	}
	return found
}

// commit sets a group's offsets, as Kafka's tools would.
func (c *cluster) commit(group, topic string, at offsets) {
	c.t.Helper()
	responses, err := c.admin.CommitOffsets(c.t.Context(), group, at.of(topic))
	check(c.t, cmp.Or(err, responses.Error()))
}

// awaitNoLag returns once the app has committed all of each topic in turn. Name a
// source before the shuffle that it feeds.
func (c *cluster) awaitNoLag(topics ...string) {
	c.t.Helper()
	for _, topic := range topics {
		c.await("no lag on topic "+topic, func() bool { return maps.Equal(c.committed(topic), c.ends(topic)) })
	}
}

// members returns the size of the app's group.
func (c *cluster) members() int {
	c.t.Helper()
	groups, err := c.admin.DescribeGroups(c.t.Context(), c.app)
	check(c.t, err)
	return len(groups[c.app].Members)
}

// deleteGroup removes the app's group and its offsets, as their expiry would.
func (c *cluster) deleteGroup() {
	c.t.Helper()
	// Kafka 3 drops a group by itself once its topics are deleted.
	if _, err := c.admin.DeleteGroup(c.t.Context(), c.app); !errors.Is(err, kerr.GroupIDNotFound) {
		check(c.t, err)
	}
}
