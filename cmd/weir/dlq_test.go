package main

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/codec"
	"github.com/weir/weir/topology"
	"github.com/weir/weir/weirtest"
)

// deadLetter returns a letter about a record of partition 1, with its own headers first.
func deadLetter(topic string, offset int, value string, own ...string) *kgo.Record {
	r := &kgo.Record{Topic: "app-dlq", Key: []byte("k"), Value: []byte(value)}
	pairs := append(own, "weir.error", "it \x1b[31mfailed", "weir.operator", "op", "weir.topic", topic, "weir.partition", "1", "weir.offset", strconv.Itoa(offset), "weir.timestamp", "978307200000")
	for i := 0; i < len(pairs); i += 2 {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: pairs[i], Value: []byte(pairs[i+1])})
	}
	return r
}

func TestAnAppsOwnLetterGoesBackAsItWasRead(t *testing.T) {
	top := topology.New("app")
	topology.Source(top, "in", codec.JSON[int]()).To("out", codec.JSON[int]())
	d := weirtest.New(t, top)
	weirtest.NewTopic(d, "in", codec.String()).Put("key", "seven")
	made := weirtest.NewTopic(d, "app-dlq", codec.Bytes()).Records()[0]
	record := &kgo.Record{Topic: "app-dlq", Key: made.Key, Value: made.Value}
	for _, h := range made.Headers {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: h.Key, Value: h.Value})
	}
	s := newShop(t, map[string]int32{"in": 1, "app-dlq": 1})
	s.send(s.client, record)
	s.want("dlq resend app", "Sent 1 dead letter back.")
	if got := s.run("consume in --envelope", ""); !strings.HasSuffix(got, `"key":"key","headers":[],"value":"seven"}`+"\n") {
		t.Errorf("got %s", got)
	}
}

func TestEachLetterGoesBackOnceOrIsSaidToStay(t *testing.T) {
	s := newShop(t, map[string]int32{"in": 2, "aside": 1, "app-dlq": 1})
	for name, config := range map[string]map[string]*string{"table": {"cleanup.policy": new("compact")}, "brief": {"retention.ms": new("3600000")}} {
		if _, err := kadm.NewClient(s.client).CreateTopic(t.Context(), 1, 1, config, name); err != nil {
			t.Fatal(err)
		}
	}
	s.send(s.client, deadLetter("in", 5, "1", "weir.error", "own"), deadLetter("in", 6, "2"), deadLetter("in", 6, "2"),
		deadLetter("app-x-shuffle", 1, "3", "weir.value", "operator input"), deadLetter("gone", 1, "4"), deadLetter("table", 1, "5"),
		&kgo.Record{Topic: "app-dlq", Value: []byte("6")}, deadLetter("brief", 1, "7"))
	if got := s.run("dlq list app --topic in", ""); strings.Count(got, "from in/1@") != 3 || strings.Contains(got, "\x1b") {
		t.Errorf("got %q", got)
	}
	s.want("dlq resend app --offsets 0", "Sent 1 dead letter back.")
	s.want("consume in --envelope", `{"partition":1,"offset":0,"timestamp":"2001-01-01T00:00:00.000Z","key":"k","headers":[["weir.error","own"]],"value":1}`)
	for range 2 {
		s.refuses("dlq resend app", "", "2 letters, from offset 3", "offset 4: there is no topic gone", "offset 5: topic table is compacted")
		s.want("consume in", "1", "2")
		s.want("consume brief --from -1h", "7")
	}
	if waiting, all := s.run("dlq list app --json", ""), s.run("dlq list app --json --all", ""); strings.Count(waiting, "\n") != 4 || strings.Count(all, `"resent":true`) != 4 {
		t.Errorf("got %s and %s", waiting, all)
	}
	s.run("dlq resend app --offsets 5", "")
	s.run("dlq resend app --to-topic aside", "")
	s.run("dlq resend app --offsets 1-2 --again", "")
	s.want("consume table", "5")
	s.want("consume aside", "3", "4", "6")
	s.want("consume in", "1", "2", "2")
	s.want("dlq list app")
	s.refuses("dlq list typo", "", `no topic "typo-dlq"`)
	s.refuses("dlq resend app --offsets 3-1", "", `"3-1" is not`)
}

func TestAReceiptOfFormat1StillHoldsItsLetterBack(t *testing.T) {
	s := newShop(t, map[string]int32{"in": 2, "app-dlq": 1})
	if _, err := kadm.NewClient(s.client).CreateTopic(t.Context(), 1, 1, map[string]*string{"cleanup.policy": new("compact")}, "app-dlq-resent"); err != nil {
		t.Fatal(err)
	}
	receipt := func(value string) *kgo.Record {
		return &kgo.Record{Topic: "app-dlq-resent", Key: []byte("in/1/5/978307200000"), Value: []byte(value)}
	}
	s.send(s.client, deadLetter("in", 5, "1"), deadLetter("in", 6, "2"), receipt("1 in"))
	s.run("dlq resend app", "")
	s.want("consume in", "2")
	s.send(s.client, receipt("2 in"))
	s.refuses("dlq resend app", "", "upgrade weir")
}

func TestAFailedResendAndRacingOnesLoseAndRepeatNothing(t *testing.T) {
	s := newShop(t, map[string]int32{"in": 2, "app-dlq": 1})
	var letters []*kgo.Record
	var want []string
	for i := range 3*batchLetters + 7 {
		letters, want = append(letters, deadLetter("in", i, fmt.Sprint(i))), append(want, fmt.Sprint(i))
	}
	s.send(s.client, letters...)
	commits := 0
	s.broker.Cluster().ControlKey(int16(kmsg.EndTxn), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if commits++; commits != 2 {
			return nil, nil, false
		}
		resp := req.ResponseKind().(*kmsg.EndTxnResponse) // The transaction stays open, as after kill -9.
		resp.ErrorCode = kerr.ProducerFenced.Code
		return resp, nil, true
	})
	s.refuses("dlq resend app", "", "At least 1000 letters went back")
	s.want("consume in", want[:batchLetters]...)

	var wg sync.WaitGroup
	for i := range 3 {
		wg.Go(func() {
			time.Sleep(time.Duration(i) * 10 * time.Millisecond) // Any overlap will do.
			s.try("dlq resend app", "")
		})
	}
	wg.Wait()
	s.run("dlq resend app", "")
	s.want("consume in", want...)
}
