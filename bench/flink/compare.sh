#!/usr/bin/env bash
# Runs Apache Flink and the replicator on the same data and compares their
# results, then their throughput. docs/flink.md has the method.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C
unset REPLICATOR_SERVER REPLICATOR_TOKEN

here=$(cd "$(dirname "$0")" && pwd)
readonly here regions=(a b c) patience=120
readonly windows=(llm-tumbling llm-sliding devices-tumbling devices-sessions)
only='' data='' events=1000000 runs=5
pids=() servers=() cursors=()

usage() {
  cat <<USAGE
usage: compare.sh [--only results|throughput] [--events N] [--runs N] DATA_DIR

DATA_DIR holds azure-llm/, out-of-order/ and online-retail/; throughput alone needs none.
--events (default 1000000) and --runs (default 5) size the throughput runs.
USAGE
}
say() { printf '%s\n' "$*" >&2; }
fail() { say "compare.sh: $*"; exit 1; }
misused() { say "compare.sh: $*"; usage >&2; exit 2; }

read_arguments() {
  while (($#)); do
    case $1 in
      --only | --events | --runs)
        (($# > 1)) || misused "$1 needs a value"
        printf -v "${1#--}" %s "$2"
        shift
        ;;
      -h | --help) usage; exit ;;
      -*) misused "unknown flag $1" ;;
      *)
        [[ -z $data ]] || misused "two folders were given: $data and $1"
        data=$1
        ;;
    esac
    shift
  done
  [[ $only =~ ^(results|throughput)?$ ]] || misused "--only is $only; it must be results or throughput"
  [[ $events,$runs =~ ^[1-9][0-9]{0,7},[1-9][0-9]{0,7}$ ]] || misused "--events and --runs must be from 1 to 99999999"
  [[ $only != throughput ]] || return 0
  [[ -n $data ]] || misused "DATA_DIR is missing"
  for file in azure-llm/{conv,code}.csv out-of-order/d-1.csv online-retail/2010-12.csv; do
    [[ -r $data/$file ]] || misused "cannot read $data/$file; docs/flink.md says where to get it"
  done
}

build() {
  for tool in go java mvn curl jq; do
    command -v "$tool" >/dev/null || fail "$tool is not installed"
  done
  say "Building"
  go build -C "$here/../.." -o "$work/replicator" ./cmd/replicator
  mvn --batch-mode --quiet --file "$here/pom.xml" compile dependency:build-classpath >&2
  # The mini-cluster also dials the machine's own name, which need not be loopback.
  printf '127.0.0.1 localhost %s\n' "$HOSTNAME" >"$work/hosts"
}

flink() {
  java -Xms2g -cp "$here/target/classes:$(<"$here/target/classpath")" \
    -Djava.io.tmpdir="$work" -Djdk.net.hosts.file="$work/hosts" \
    -Dorg.slf4j.simpleLogger.defaultLogLevel=error "replicator.flink.$1" "${@:2}"
}

replicator() { "$work/replicator" "$@"; }
get() { curl --silent --show-error --fail-with-body --noproxy '*' --max-time "$patience" "$@"; }

# await WHAT COMMAND... repeats the command until it succeeds.
await() {
  local deadline=$((SECONDS + patience))
  until "${@:2}" >"$work/attempt" 2>&1; do
    for i in "${!pids[@]}"; do
      kill -0 "${pids[i]}" 2>/dev/null || fail "region ${regions[i]} stopped: $(tail "$work/${regions[i]}.log")"
    done
    ((SECONDS < deadline)) || fail "waited $patience s for $1: $(<"$work/attempt")"
    sleep 0.2
  done
}

start_regions() {
  local ports
  read -r -a ports < <(flink FreePorts 6)
  for i in "${!regions[@]}"; do
    {
      printf 'region: %s\ndata_dir: %s\n' "${regions[i]}" "${regions[i]}"
      printf 'listen: {http: "127.0.0.1:%d", link: "127.0.0.1:%d"}\npeers:\n' "${ports[i]}" "${ports[i + 3]}"
      for j in "${!regions[@]}"; do
        ((i == j)) || printf '  %s: 127.0.0.1:%d\n' "${regions[j]}" "${ports[j + 3]}"
      done
    } >"$work/${regions[i]}.yaml"
    "$work/replicator" serve --config "$work/${regions[i]}.yaml" >"$work/${regions[i]}.log" 2>&1 &
    pids+=($!) servers+=("http://127.0.0.1:${ports[i]}")
  done
  for server in "${servers[@]}"; do
    await "$server to start" get "$server/readyz"
  done
}

stop_regions() {
  ((${#pids[@]})) || return 0
  kill "${pids[@]}" 2>/dev/null || true
  wait "${pids[@]}" || true
  pids=()
}

# spread STREAM FILE FLAGS... deals the rows of a file to the regions in turn.
spread() {
  replicator publish "$@" --type row --dry-run >"$work/events.jsonl"
  for i in "${!servers[@]}"; do
    cursors+=("$(awk -v i="$i" 'NR % 3 == i' "$work/events.jsonl" |
      replicator publish "$1" --server "${servers[i]}" --json | jq -er .cursor)")
  done
}

# closed SERVER RULE prints how far the rule has come, for await to report if it gives up.
closed() {
  get "$1/v1/windows/$2?limit=10000" | jq -ce '
    (.results |= (map({state, settled}) | unique)),
    (.results | length > 0 and all(.settled and .state != "open"))'
}

# save_results SERVER FOLDER waits for the region's final results, and writes a file for each rule.
save_results() {
  mkdir "$2"
  for cursor in "${cursors[@]}"; do
    await "$1 to settle" get "$1/v1/streams/join.cancellations/events?limit=1&after=$cursor"
  done
  for rule in "${windows[@]}"; do
    await "$1 to close $rule" closed "$1" "$rule"
    replicator windows "$rule" --server "$1" --csv | tail -n +2 | tr -d '\r' >"$2/$rule.csv"
  done
  replicator tail join.cancellations --server "$1" --types join.matched --follow=false --json 2>"$work/attempt" |
    jq -r '"\(.data.left.sourcerow),\(.data.right.sourcerow)"' >"$2/cancellations.csv" ||
    fail "reading the join from $1: $(<"$work/attempt")"
}

# Joins each session to the next of its key if that starts just as it ends, which is Flink's rule.
# It relies on the order of `windows`: by key, then start.
merge_touching() {
  awk -F, -v OFS=, '
    $1 == key && $2 == end { end = $3; count += $4; next }
    NR > 1 { print key, start, end, count }
    { key = $1; start = $2; end = $3; count = $4 }
    END { if (NR) print key, start, end, count }' "$1"
}

# judge RULE REGION prints one line of the table, and fails on a difference that is not meant.
judge() {
  local theirs=$work/flink/$1.csv ours=$work/results-$2/$1.csv count verdict=equal status=0
  count=$(wc -l <"$ours")
  if [[ $1 == *-sessions ]]; then
    merge_touching "$ours" >"$work/merged.csv"
    ours=$work/merged.csv
    local touching=$((count - $(wc -l <"$ours")))
    verdict="equal once $touching pairs that only touch are merged"
    ((touching > 0)) || verdict="DIFFERENT: sessions that only touch should stay apart" status=1
  fi
  [[ -s $theirs ]] || verdict="EMPTY: Flink gave no results" status=1
  diff -U0 --label Flink --label "region $2" <(sort "$theirs") <(sort "$ours") >"$work/diff" ||
    verdict=DIFFERENT status=1
  table "$1" "$2" "$(($(wc -l <"$theirs")))" "$((count))" "$verdict"
  head -n 20 "$work/diff"
  return "$status"
}
table() { printf '%-17s %-7s %6s %11s  %s\n' "$@"; }

compare_results() {
  say "Running Flink"
  mkdir "$work/flink"
  flink Results "$data" "$work/flink"

  say "Running three regions"
  start_regions
  replicator apply "$here/rules.yaml" --server "${servers[0]}" >/dev/null
  spread llm "$data/azure-llm/conv.csv" --subject conv --time-column TIMESTAMP
  spread llm "$data/azure-llm/code.csv" --subject code --time-column TIMESTAMP
  spread devices "$data/out-of-order/d-1.csv" --subject-column S.Device.ID --time-column S.Client.Detection.Time
  spread sales "$data/online-retail/2010-12.csv" --time-column InvoiceDate
  for i in "${!regions[@]}"; do
    save_results "${servers[i]}" "$work/results-${regions[i]}"
  done
  stop_regions

  local differences=0
  table RULE REGION FLINK REPLICATOR RESULTS
  for rule in "${windows[@]}" cancellations; do
    for region in "${regions[@]}"; do
      judge "$rule" "$region" || differences=$((differences + 1))
    done
  done
  ((differences == 0)) || fail "$differences comparisons failed"
}

compare_throughput() {
  local rate
  rate=$(flink Throughput "$events" "$runs")
  printf '\nFlink, one process, in memory: %d events a second\n' "$rate"
  printf '\nThe replicator, three regions, on disk:\n'
  replicator bench --workload windows --events "$events" --runs "$runs" --dir "$work"
}

read_arguments "$@"
work=$(mktemp -d)
trap 'stop_regions; rm -rf "$work"' EXIT
build
[[ $only == throughput ]] || compare_results
[[ $only == results ]] || compare_throughput
