package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// group is the offsets that are committed for one topic under a name. It has no members.
type group struct {
	name  string
	topic topic
}

type committed struct {
	offset   int64
	metadata string
}

// read waits out a transaction that is writing to the group. It leaves out the
// partitions that have no offset.
func (g group) read(ctx context.Context, client *kgo.Client, partitions []int32) (map[int32]committed, error) {
	asked := kmsg.NewOffsetFetchRequestGroup()
	asked.Group = g.name
	asked.Topics = []kmsg.OffsetFetchRequestGroupTopic{{Topic: g.topic.name, TopicID: g.topic.id, Partitions: partitions}}
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Groups, request.RequireStable = []kmsg.OffsetFetchRequestGroup{asked}, true
	found := map[int32]committed{}
	return found, g.explain(retry(ctx, func() error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
			return err
		}
		for _, answer := range response.Topics {
			for _, p := range answer.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					return err
				}
				if p.Offset >= 0 {
					entry := committed{offset: p.Offset}
					if p.Metadata != nil {
						entry.metadata = *p.Metadata
					}
					found[p.Partition] = entry
				}
			}
		}
		return nil
	}))
}

func (g group) commit(ctx context.Context, client *kgo.Client, next offsets, metadata string) error {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = g.name
	request.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: g.topic.name, TopicID: g.topic.id}}
	for p, offset := range next {
		entry := kmsg.NewOffsetCommitRequestTopicPartition()
		entry.Partition, entry.Offset, entry.Metadata = p, offset, &metadata
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, entry)
	}
	return g.explain(retry(ctx, func() error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		for _, answer := range response.Topics {
			for _, p := range answer.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					return err
				}
			}
		}
		return nil
	}))
}

// commitInTransaction adds partition 0's metadata to the client's open transaction. The
// client does this itself only for a member of a group.
func (g group) commitInTransaction(ctx context.Context, client *kgo.Client, transaction, metadata string) error {
	id, epoch, err := client.ProducerID(ctx)
	if err != nil {
		return err
	}
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = transaction, id, epoch, g.name
	err = retry(ctx, func() error {
		response, err := add.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	if err != nil {
		return g.explain(err)
	}
	entry := kmsg.NewTxnOffsetCommitRequestTopicPartition()
	entry.Metadata = &metadata
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch, request.Group = transaction, id, epoch, g.name
	request.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: g.topic.name, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{entry}}}
	return g.explain(retry(ctx, func() error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return errors.New("the cluster did not confirm the cursor")
		}
		return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	}))
}

func (g group) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kerr.UnknownMemberID):
		return fmt.Errorf("consumers are running in group %s; stop them, or choose another subscription: %w", g.name, err)
	case errors.Is(err, kerr.OffsetMetadataTooLarge):
		return fmt.Errorf("group %s: raise the brokers' offset.metadata.max.bytes: %w", g.name, err)
	}
	return fmt.Errorf("group %s: %w", g.name, err)
}
