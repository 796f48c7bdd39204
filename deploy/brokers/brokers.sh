#!/usr/bin/env bash
# Runs throwaway Kafka and Pulsar brokers on loopback, for tests and for trying things.
#
#   brokers.sh start|stop|restart kafka|pulsar NAME
#   brokers.sh classpath kafka|pulsar      prints the jars, which include the Java client
#
# start and restart print the broker's address once it serves. Each NAME is a broker
# of its own, which keeps its data and ports in $BROKERS_DIR/KIND-NAME until you delete
# that directory. Needs Java 17 or later, Maven, and openssl.
#
# KIND/pom.xml lists a broker's jars, and KIND.sh defines:
#   configure   writes the settings to $dir; called until it has succeeded once
#   launch      calls `serve JAVA_ARGUMENTS...`
#   ready       succeeds once the broker serves; $dir/log holds this run's output
#   address     prints what a client connects to
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
readonly here start_seconds=180 stop_seconds=30
readonly java_options=(-Xms64m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true)

fail() {
  printf 'brokers.sh: %s\n' "$*" >&2
  exit 1
}

# listening PORT succeeds if something accepts connections there.
listening() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# port LABEL prints this broker's port for LABEL, choosing one the first time. The range
# lies below the ports that the system hands out, so that it stays free during a restart.
port() {
  local file="$dir/$1.port" candidate
  while [[ ! -s $file ]]; do
    candidate=$((20000 + $(od -An -N2 -tu2 /dev/urandom) % 12000))
    if ! grep -qsx "$candidate" "$root"/*/*.port && ! listening "$candidate"; then
      echo "$candidate" >"$file"
    fi
  done
  cat "$file"
}

# resolve sets $classpath, and fetches the jars if the pom is new.
resolve() {
  local pom="$here/$kind/pom.xml" file
  file="$root/$kind.$(cksum <"$pom" | cut -d' ' -f1).classpath"
  if [[ ! -s $file ]]; then
    command -v mvn >/dev/null || fail "install Maven, which fetches the broker"
    mvn --batch-mode --quiet --file "$pom" dependency:build-classpath "-Dmdep.outputFile=$file.$$" >"$root/maven.log" 2>&1 ||
      fail "Maven could not fetch the broker; see $root/maven.log"
    mv "$file.$$" "$file"
  fi
  classpath=$(cat "$file")
}

# run_java ARGUMENTS... runs one of the broker's tools to its end.
run_java() { java "${java_options[@]}" -cp "$classpath" "$@"; }

# serve ARGUMENTS... starts the broker's process.
serve() {
  : >"$dir/log"
  (
    cd "$dir"
    CLASSPATH=$classpath nohup java "-Dbrokers.dir=$dir" "${java_options[@]}" "$@" >>log 2>&1 </dev/null &
    echo $! >pid
  )
  # The process has a shell's command line until it has begun.
  local deadline=$((SECONDS + 5))
  until running || ((SECONDS > deadline)); do sleep 0.1; done
}

# running checks the command line too, since a process id can pass to a stranger.
running() {
  [[ -s $dir/pid && $(ps -ww -o args= -p "$(cat "$dir/pid")") == *"-Dbrokers.dir=$dir "* ]]
}

start() {
  command -v java >/dev/null || fail "install Java 17 or later"
  mkdir -p "$dir"
  if ! running; then
    resolve
    if [[ ! -e $dir/configured ]]; then
      configure >&2
      touch "$dir/configured"
    fi
    launch >&2
  fi
  local deadline=$((SECONDS + start_seconds))
  until ready >&2; do
    sleep 0.2
    if ! running || ((SECONDS > deadline)); then
      stop
      tail -n 20 "$dir/log" >&2
      fail "$kind $name did not start; see $dir/log"
    fi
  done
  address
}

stop() {
  if running; then kill "$(cat "$dir/pid")" || true; fi
  local deadline=$((SECONDS + stop_seconds))
  while running; do
    if ((SECONDS > deadline)); then kill -KILL "$(cat "$dir/pid")" || true; fi
    sleep 0.1
  done
  rm -f "$dir/pid"
}

[[ $# == 2 && $1 == classpath ]] && set -- "$@" none
[[ $# == 3 && $1 =~ ^(start|stop|restart|classpath)$ && $2 =~ ^(kafka|pulsar)$ ]] ||
  fail "usage: brokers.sh start|stop|restart kafka|pulsar NAME, or classpath kafka|pulsar"
[[ $3 =~ ^[A-Za-z0-9_-]+$ ]] || fail "a name has only letters, digits, - and _"
readonly action=$1 kind=$2 name=$3
mkdir -p "${BROKERS_DIR:-$here/run}"
root=$(cd "${BROKERS_DIR:-$here/run}" && pwd -P)
readonly root dir="$root/$kind-$name"

if [[ $action == classpath ]]; then
  resolve
  echo "$classpath"
  exit
fi

# shellcheck source=/dev/null
source "$here/$kind.sh"
[[ $action == start ]] || stop
[[ $action == stop ]] || start
