package node

import (
	"replicator/internal/brokers"
	"replicator/internal/brokers/kafka"
	"replicator/internal/brokers/pulsar"
	"replicator/internal/config"
)

func newBroker(section config.Broker) brokers.Broker {
	if section.Kind == config.Kafka {
		return kafka.New(section)
	}
	return pulsar.New(section)
}
