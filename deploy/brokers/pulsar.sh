# shellcheck shell=bash disable=SC2154
# A standalone Pulsar for brokers.sh: one broker and one bookie, which syncs its journal.
# Its cluster is called NAME. Anyone may connect. The admin API is at web.port, and TLS at
# tls.port with cert.pem. A token, if one is shown, must be signed with token.key.

configure() {
  openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=127.0.0.1 \
    -addext subjectAltName=IP:127.0.0.1 -keyout "$dir/key.pem" -out "$dir/cert.pem" 2>/dev/null
  openssl rand -out "$dir/token.key" 32
  cat >"$dir/standalone.conf" <<CONF
clusterName=$name
bindAddress=127.0.0.1
advertisedAddress=127.0.0.1
brokerServicePort=$(port broker)
webServicePort=$(port web)
managedLedgerDefaultEnsembleSize=1
managedLedgerDefaultWriteQuorum=1
managedLedgerDefaultAckQuorum=1
managedLedgerCacheSizeMB=64
brokerDeleteInactiveTopicsEnabled=false
defaultNumberOfNamespaceBundles=1
loadManagerClassName=org.apache.pulsar.broker.loadbalance.NoopLoadManager
loadBalancerEnabled=false
systemTopicEnabled=false
topicLevelPoliciesEnabled=false
brokerShutdownTimeoutMs=5000

brokerServicePortTls=$(port tls)
tlsCertificateFilePath=$dir/cert.pem
tlsKeyFilePath=$dir/key.pem
authenticationEnabled=true
authenticationProviders=org.apache.pulsar.broker.authentication.AuthenticationProviderToken
tokenSecretKey=data:;base64,$(openssl base64 -A -in "$dir/token.key")
anonymousUserRole=anonymous

listeningInterface=lo
allowLoopback=true
allowEphemeralPorts=true
journalWriteData=true
journalSyncData=true
journalPreAllocSizeMB=4
diskUsageThreshold=0.999
diskUsageWarnThreshold=0.99
dbStorage_writeCacheMaxSizeMb=32
dbStorage_readAheadCacheMaxSizeMb=16
CONF
}

launch() {
  local package opens=()
  for package in java.base/{java.io,java.nio,java.util.zip,jdk.internal.misc,jdk.internal.platform,sun.net} \
    java.management/sun.management jdk.management/com.sun.management.internal; do
    opens+=(--add-opens "$package=ALL-UNNAMED")
  done
  serve -Xmx512m -XX:MaxDirectMemorySize=512m "${opens[@]}" \
    "-Dlog4j.configurationFile=$here/pulsar/log4j2.properties" \
    org.apache.pulsar.PulsarStandaloneStarter --config "$dir/standalone.conf" \
    --no-functions-worker --no-stream-storage \
    --metadata-dir "$dir/metadata" --bookkeeper-dir "$dir/bookie" --bookkeeper-port "$(port bookie)"
}

ready() { grep -q 'setup completed' "$dir/log"; }

address() { echo "pulsar://127.0.0.1:$(port broker)"; }
