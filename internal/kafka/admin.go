package kafka

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/secure"
)

// Admin looks after topics, offsets and other members' transactions. Its methods
// make one attempt; wrap them in [Retry].
type Admin struct {
	client  *kgo.Client
	adm     *kadm.Client
	log     *slog.Logger
	topics  sync.Map // Topic name to Topic, once Ensure has seen it.
	sighted sync.Map // The groups for which warnIfBlind has its answer.
	seen    sync.Map // The transactional ids of members that FenceDeparted has seen, and not fenced.
}

// DefaultBroker is where `weir dev` listens.
const DefaultBroker = "localhost:9092"

// ConnectPatience is how long a broker may take to give its first answer.
const ConnectPatience = 10 * time.Second

// Connect returns an admin once a broker has answered.
func Connect(ctx context.Context, c Config) (*Admin, error) {
	client, err := c.NewClient(map[kmsg.Key]int16{kmsg.OffsetFetch: 7, kmsg.OffsetCommit: 8}) // By topic name.
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, ConnectPatience)
		defer cancel()
		var last error
		if err = Retry(ctx, c.Logger, "reach the brokers", func() error {
			err := c.Access.Ping(ctx, client)
			if last == nil || ctx.Err() == nil {
				last = err
			}
			return err
		}); err == nil {
			return &Admin{client: client, adm: kadm.NewClient(client), log: c.Logger}, nil
		}
		client.Close()
		err = last
	}
	if _, ok := errors.AsType[secure.Mismatch](err); ok {
		return nil, fmt.Errorf("cannot connect to Kafka at %s: %w", strings.Join(c.Brokers, ","), err)
	}
	return nil, fmt.Errorf("cannot reach a Kafka broker at %s: %w; check --brokers, or start one with `weir dev`", strings.Join(c.Brokers, ","), err)
}

// Close ends the admin's connections.
func (a *Admin) Close() { a.client.Close() }

func (a *Admin) versions(ctx context.Context) (*kmsg.ApiVersionsResponse, error) {
	req := kmsg.NewPtrApiVersionsRequest()
	req.ClientSoftwareName, req.ClientSoftwareVersion = "weir", "1"
	resp, err := req.RequestWith(ctx, a.client)
	if err != nil {
		return nil, err
	}
	return resp, kerr.ErrorForCode(resp.ErrorCode)
}

// Partitions returns the partition counts of those of the topics that exist. With
// no topics it returns all.
func (a *Admin) Partitions(ctx context.Context, topics ...string) (map[string]int32, error) {
	metadata, err := a.adm.Metadata(ctx, topics...)
	if err != nil {
		return nil, fmt.Errorf("describing topics %v: %w", topics, deniedTopics(ctx, a.client, err, Describe, topics...))
	}
	counts := make(map[string]int32)
	for name, topic := range metadata.Topics {
		switch {
		case topic.Err == nil:
			counts[name] = int32(len(topic.Partitions))
		case len(topics) == 0 && len(topic.Partitions) > 0: // Its trouble may be none of the app's.
			counts[name] = int32(len(topic.Partitions))
		case len(topics) == 0 && IsPermanent(topic.Err):
		case !errors.Is(topic.Err, kerr.UnknownTopicOrPartition):
			return nil, fmt.Errorf("describing topic %q: %w", name, topic.Err)
		}
	}
	return counts, nil
}

// TopicID tells a topic from an earlier one of the same name. It is zero where
// the brokers give none.
type TopicID [16]byte

// Text returns the id as Kafka's tools print it, or nothing if it is zero.
func (id TopicID) Text() string {
	if id == (TopicID{}) {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// Empty reports whether nothing was ever written to the topics.
func (a *Admin) Empty(ctx context.Context, topics ...string) (bool, error) {
	ends, err := a.Ends(ctx, topics...)
	for _, end := range ends {
		if end > 0 {
			return false, err
		}
	}
	return err == nil, err
}

// TopicIDs returns the ids of topics that must exist.
func (a *Admin) TopicIDs(ctx context.Context, topics ...string) (map[string]TopicID, error) {
	metadata, err := a.adm.Metadata(ctx, topics...)
	if err = cmp.Or(err, metadata.Topics.Error()); err != nil {
		return nil, fmt.Errorf("describing topics %v: %w", topics, deniedTopics(ctx, a.client, err, Describe, topics...))
	}
	ids := make(map[string]TopicID)
	for name, topic := range metadata.Topics {
		ids[name] = TopicID(topic.ID)
	}
	return ids, nil
}

// Known returns a topic as Ensure last saw it.
func (a *Admin) Known(name string) (Topic, bool) {
	topic, ok := a.topics.Load(name)
	if !ok {
		return Topic{Name: name}, false
	}
	return topic.(Topic), true
}

// Ensure creates the topic if it is missing, and returns it as it is.
func (a *Admin) Ensure(ctx context.Context, want Topic) (Topic, error) {
	counts, err := a.Partitions(ctx, want.Name)
	if err != nil {
		return Topic{}, Needing(Write, err)
	}
	if counts[want.Name] == 0 {
		// The caller's next attempt sees the topic, once the brokers all do.
		return Topic{}, cmp.Or(a.create(ctx, want), fmt.Errorf("topic %q is still being created", want.Name))
	}
	topic := Topic{Name: want.Name, Partitions: counts[want.Name], Configs: make(map[string]string)}
	described, err := a.adm.DescribeTopicConfigs(ctx, want.Name)
	for _, d := range described {
		err = cmp.Or(err, d.Err)
		for _, c := range d.Configs {
			topic.Configs[c.Key] = c.MaybeValue()
		}
	}
	// A shop may grant Write without DescribeConfigs. Defaults stand in then.
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		a.log.Warn("cannot check a topic's retention and size limit; taking them to be right", "error", deniedTopic(err, DescribeConfigs, want.Name))
	} else if err != nil {
		return Topic{}, fmt.Errorf("reading the config of topic %q: %w", want.Name, err)
	}
	a.topics.Store(want.Name, topic)
	return topic, nil
}

func (a *Admin) create(ctx context.Context, t Topic) error {
	configs := make(map[string]*string)
	for key, value := range t.Configs {
		configs[key] = &value
	}
	created, err := a.adm.CreateTopic(ctx, t.Partitions, -1, configs, t.Name)
	if errors.Is(err, kerr.InvalidConfig) && configs[TombstoneRetention] != nil { // As from some Redpandas with tiered storage.
		delete(configs, TombstoneRetention)
		created, err = a.adm.CreateTopic(ctx, t.Partitions, -1, configs, t.Name)
	}
	switch {
	case err == nil:
		a.log.Info("created a topic", "topic", t.Name, "partitions", created.NumPartitions)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fmt.Errorf("cannot create topic %q: %w; or create it by hand (`describe --topics` lists a run's own)", t.Name, deniedTopic(err, Create, t.Name))
	case !errors.Is(err, kerr.TopicAlreadyExists):
		return fmt.Errorf("cannot create topic %q: %w %s; create it by hand with the configs %v", t.Name, err, created.ErrMessage, t.Configs)
	}
	return nil
}

// Grow raises a topic's partition count.
func (a *Admin) Grow(ctx context.Context, topic string, partitions int32) error {
	responses, err := a.adm.UpdatePartitions(ctx, int(partitions), topic)
	// Another member may have been first.
	if err = cmp.Or(err, responses.Error()); err != nil && !errors.Is(err, kerr.InvalidPartitions) {
		return fmt.Errorf("cannot grow topic %q to %d partitions: %w", topic, partitions, deniedTopic(err, Alter, topic))
	}
	return nil
}

// DeleteTopic returns nil once the topic is gone.
func (a *Admin) DeleteTopic(ctx context.Context, topic string) error {
	counts, err := a.Partitions(ctx, topic)
	if err != nil || counts[topic] == 0 {
		return err
	}
	if _, err = a.adm.DeleteTopic(ctx, topic); errors.Is(err, kerr.TopicDeletionDisabled) {
		err = Permanent(err)
	}
	return fmt.Errorf("deleting topic %q: %w", topic, cmp.Or(deniedTopic(err, Delete, topic), errors.New("it is still there")))
}
