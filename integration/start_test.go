package integration

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestStartPlacesANewAppAndARestartIgnoresIt(t *testing.T) {
	t.Parallel()
	const other = "weir-test-other-group"
	noon := time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)
	for start, counts := range map[string]map[string]int{
		"earliest":                {"morning": 1, "noon": 1, "evening": 1, "dawn": 1},
		"latest":                  {},
		noon.Format(time.RFC3339): {"noon": 1, "evening": 1},
		"group:" + other:          {"evening": 1, "dawn": 1},
	} {
		t.Run(start, func(t *testing.T) {
			c := newCluster(t)
			c.claim(linesTopic, 3, countsTopic)
			line := func(partition int32, text string, hours time.Duration) *kgo.Record {
				return &kgo.Record{Topic: linesTopic, Partition: partition, Value: []byte(text), Timestamp: noon.Add(hours * time.Hour)}
			}
			c.produce(line(0, "morning", -3), line(0, "noon", 0), line(0, "evening", 6), line(1, "dawn", -6))
			c.commit(other, linesTopic, offsets{0: 2})

			p := c.start("wordcount", "--start", start)
			p.awaitReady()
			c.wantCounts(counts)
			p.stop()

			// A second use of any start but the earliest would skip these.
			c.produce(line(0, "meanwhile", -9), line(1, "meanwhile", -9), line(2, "meanwhile", -9))
			c.commit(other, linesTopic, c.ends(linesTopic))
			counts["meanwhile"] = 3
			c.start("wordcount", "--start", start)
			c.wantCounts(counts)
		})
	}
}

func TestStartRefusesAGroupWithNoOffsets(t *testing.T) {
	c := newCluster(t)
	c.claim(linesTopic, 1, countsTopic)
	c.start("wordcount", "--start", "group:"+c.name("typo")).wantFailure(failureStatus, c.name("typo"), "has no offsets", "--start")
}
