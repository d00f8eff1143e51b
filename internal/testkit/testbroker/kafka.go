package testbroker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

const kafkaMessageBytes = 8 << 20

type kafkaBroker struct {
	// server is nil for a user's own cluster.
	server *testenv.Kafka
	addrs  []string
	client *kgo.Client
}

// NewKafka starts a stand-in for Kafka, unless BELFRY_TEST_KAFKA_BROKERS lists a
// cluster's brokers. Those need a group.min.session.timeout.ms of 1000 or less.
func NewKafka() (Broker, error) {
	if own := os.Getenv("BELFRY_TEST_KAFKA_BROKERS"); own != "" {
		return connectKafka(nil, strings.Split(own, ","))
	}
	server, err := testenv.NewKafka()
	if err != nil {
		return nil, err
	}
	return KafkaOn(server)
}

// KafkaOn is for a test that sets its server up itself. The broker closes the server.
func KafkaOn(server *testenv.Kafka) (Broker, error) { return connectKafka(server, server.Addrs()) }

func connectKafka(server *testenv.Kafka, addrs []string) (Broker, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(addrs...), kgo.ProducerLinger(0), kgo.MetadataMinAge(100*time.Millisecond),
		kgo.ProducerBatchMaxBytes(kafkaMessageBytes))
	return &kafkaBroker{server: server, addrs: addrs, client: client}, err
}

func (b *kafkaBroker) NewLog(ctx context.Context, lanes int) (Log, error) {
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic, topic.NumPartitions, topic.ReplicationFactor = "belfry-test-"+rand.Text(), int32(lanes), -1
	topic.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "max.message.bytes", Value: new(fmt.Sprint(kafkaMessageBytes))}}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	response, err := request.RequestWith(ctx, b.client)
	if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("create a topic: %w", err)
	}
	return &KafkaLog{broker: b, Topic: topic.Topic, Brokers: b.addrs}, nil
}

func (b *kafkaBroker) Restart() error {
	if b.server == nil {
		return errors.New("the tests cannot restart the cluster in BELFRY_TEST_KAFKA_BROKERS")
	}
	b.server.Stop()
	return b.server.Start()
}

func (b *kafkaBroker) Close() {
	b.client.Close()
	if b.server != nil {
		b.server.Close()
	}
}

// KafkaLog is a topic, read by a group of the same name.
type KafkaLog struct {
	Topic   string
	Brokers []string
	broker  *kafkaBroker
}

// Settings is as in Log.
func (l *KafkaLog) Settings() string {
	return fmt.Sprintf(`kafka: {brokers: ["%s"], topics: [%s], group: %[2]s}`, strings.Join(l.Brokers, `", "`), l.Topic)
}

// Send is as in Log.
func (l *KafkaLog) Send(ctx context.Context, messages ...Message) error {
	records := make([]*kgo.Record, len(messages))
	for i, message := range messages {
		records[i] = &kgo.Record{Topic: l.Topic, Key: []byte(message.Key), Value: message.Body}
		for name, value := range message.Headers {
			records[i].Headers = append(records[i].Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
		}
	}
	// Batches would otherwise grow to kafkaMessageBytes, far past those of real producers.
	for chunk := range slices.Chunk(records, 4000) {
		if err := l.broker.client.ProduceSync(ctx, chunk...).FirstErr(); err != nil {
			return err
		}
	}
	return nil
}

// Close is as in Log.
func (l *KafkaLog) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	l.broker.client.PurgeTopicsFromClient(l.Topic)
	topics, groups := kmsg.NewPtrDeleteTopicsRequest(), kmsg.NewPtrDeleteGroupsRequest()
	topics.TopicNames, topics.Topics = []string{l.Topic}, []kmsg.DeleteTopicsRequestTopic{{Topic: &l.Topic}}
	groups.Groups = []string{l.Topic}
	// Leftovers fail no test.
	_, _ = topics.RequestWith(ctx, l.broker.client)
	_, _ = groups.RequestWith(ctx, l.broker.client)
}
