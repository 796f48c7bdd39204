# shellcheck shell=bash
# One Kafka node in KRaft mode, for brokers.sh. Beside the plain listener, one for SASL
# over TLS is on the port in $dir/secure.port. It is signed by $dir/ca.pem, and takes the
# user "replicator" with the password in $dir/password, by PLAIN and by either SCRAM.
: "${dir:?is set by brokers.sh}"

credentials() (
  umask 077
  cd "$dir" || exit
  openssl rand -hex 16 >password
  printf '%s\n' '[req]' 'distinguished_name=name' 'x509_extensions=extensions' 'prompt=no' \
    '[name]' 'CN=throwaway broker' '[extensions]' 'subjectAltName=IP:127.0.0.1' >openssl.cnf
  openssl req -x509 -config openssl.cnf -newkey rsa:2048 -nodes -days 365 -keyout key.pem -out ca.pem 2>log ||
    fail "openssl could not make a certificate; see $dir/log"
  cat key.pem ca.pem >keystore.pem
)

configure() {
  credentials
  local plain secure controller password
  plain=$(port plain)
  secure=$(port secure)
  controller=$(port controller)
  password=$(cat "$dir/password")
  install -m 600 /dev/null "$dir/server.properties"
  cat >"$dir/server.properties" <<PROPERTIES
process.roles=broker,controller
node.id=1
log.dirs=$dir/data
controller.quorum.voters=1@127.0.0.1:$controller
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAIN
listeners=PLAIN://127.0.0.1:$plain,SECURE://127.0.0.1:$secure,CONTROLLER://127.0.0.1:$controller
advertised.listeners=PLAIN://127.0.0.1:$plain,SECURE://127.0.0.1:$secure
listener.security.protocol.map=PLAIN:PLAINTEXT,SECURE:SASL_SSL,CONTROLLER:PLAINTEXT
listener.name.secure.ssl.keystore.type=PEM
listener.name.secure.ssl.keystore.location=$dir/keystore.pem
listener.name.secure.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_replicator="$password";
listener.name.secure.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.secure.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
group.initial.rebalance.delay.ms=0
log.cleaner.backoff.ms=500
log.cleaner.dedupe.buffer.size=8388608
# Recorded traces have old timestamps, by which Kafka would delete them at once.
log.retention.ms=-1
PROPERTIES
  rm -rf "$dir/data"
  run_java kafka.tools.StorageTool format --config "$dir/server.properties" \
    "--cluster-id=$(openssl rand -base64 16 | tr '+/' 'Aa' | tr -d =)" \
    --add-scram "SCRAM-SHA-256=[name=replicator,password=$password]" \
    --add-scram "SCRAM-SHA-512=[name=replicator,password=$password]" >"$dir/log" 2>&1 ||
    fail "Kafka could not format its storage; see $dir/log"
}

launch() { serve -Xmx512m kafka.Kafka "$dir/server.properties"; }

ready() { grep -q 'Kafka Server started' "$dir/log"; }

address() { echo "127.0.0.1:$(port plain)"; }
