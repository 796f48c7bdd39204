package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// topic is what the cluster said of a topic at one time.
type topic struct {
	name, cluster string
	id            [16]byte
	leaders       map[int32]int32 // by partition
}

// offsets holds an offset for each of some partitions.
type offsets map[int32]int64

// retry repeats a request while the cluster answers that it is not ready for it.
func retry(ctx context.Context, request func() error) error {
	for {
		err := request()
		if !kerr.IsRetriable(err) && !errors.Is(err, kerr.ConcurrentTransactions) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryPause):
		}
	}
}

// findTopic has the cluster create a missing topic, if its settings allow that.
func findTopic(ctx context.Context, client *kgo.Client, name string) (found topic, err error) {
	err = retry(ctx, func() error {
		found, err = describe(ctx, client, name, true)
		return err
	})
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		err = fmt.Errorf("create the topic, or correct its name: %w", err)
	}
	return found, err
}

func describe(ctx context.Context, client *kgo.Client, name string, create bool) (topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	request.AllowAutoTopicCreation = create
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return topic{}, err
	}
	if len(response.Topics) != 1 {
		return topic{}, fmt.Errorf("the cluster described %d topics instead of one", len(response.Topics))
	}
	answer := response.Topics[0]
	if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
		return topic{}, err
	}
	if response.ClusterID == nil || answer.TopicID == [16]byte{} {
		return topic{}, errors.New("the cluster has no ids for its topics; it must be Kafka 3.1 or later")
	}
	found := topic{name, *response.ClusterID, answer.TopicID, map[int32]int32{}}
	for _, p := range answer.Partitions {
		found.leaders[p.Partition] = p.Leader
	}
	return found, nil
}

// The bounds of a partition, as ListOffsets names them. The end is the high watermark
// rather than the last stable offset: what waits behind an open transaction is still to be read.
const (
	logStart int64 = -2
	logEnd   int64 = -1
)

func (t topic) bounds(ctx context.Context, client *kgo.Client, partitions []int32, which int64) (offsets, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: t.name}}
	for _, p := range partitions {
		asked := kmsg.NewListOffsetsRequestTopicPartition()
		asked.Partition, asked.Timestamp = p, which
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, asked)
	}
	found := offsets{}
	return found, retry(ctx, func() error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		for _, answer := range response.Topics {
			for _, p := range answer.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					return fmt.Errorf("partition %d: %w", p.Partition, err)
				}
				found[p.Partition] = p.Offset
			}
		}
		if len(found) != len(partitions) {
			return fmt.Errorf("the cluster gave offsets for %d partitions of %d", len(found), len(partitions))
		}
		return nil
	})
}

// maxBatchBytes is the topic's max.message.bytes, or Kafka's default for a user who may not ask.
func (t topic) maxBatchBytes(ctx context.Context, client *kgo.Client) (int32, error) {
	const setting, usual, least, most = "max.message.bytes", 1<<20 + 12, 512, 64 << 20
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: t.name, ConfigNames: []string{setting},
	}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return 0, err
	}
	for _, resource := range response.Resources {
		for _, entry := range resource.Configs {
			if entry.Name == setting && entry.Value != nil {
				limit, err := strconv.ParseInt(*entry.Value, 10, 32)
				return int32(min(max(limit, least), most)), err
			}
		}
	}
	return usual, nil
}

// skipEmpty returns the offset after the batches at `from` if they hold no record, and
// otherwise `from`. Compaction leaves such batches, which the client passes silently.
func (t topic) skipEmpty(ctx context.Context, client *kgo.Client, partition int32, from int64) (int64, error) {
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = partition, from, 64<<10
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.SessionEpoch = 1, -1 // committed records, and no session
	request.Topics = []kmsg.FetchRequestTopic{{Topic: t.name, TopicID: t.id, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	response, err := request.RequestWith(ctx, client.Broker(int(t.leaders[partition])))
	if err != nil || len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return from, err
	}
	options := kgo.ProcessFetchPartitionOpts{
		Topic: t.name, Partition: partition, Offset: from, KeepControlRecords: true, IsolationLevel: kgo.ReadCommitted(),
	}
	fetched, next := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	if fetched.Err != nil || len(fetched.Records) > 0 {
		return from, fetched.Err
	}
	return next, nil
}
