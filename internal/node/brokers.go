package node

import (
	"replicator/internal/broker"
	"replicator/internal/broker/kafka"
	"replicator/internal/broker/pulsar"
	"replicator/internal/config"
)

func newBroker(section config.Broker) broker.Broker {
	if section.Kind == config.Kafka {
		return kafka.New(section)
	}
	return pulsar.New(section)
}
