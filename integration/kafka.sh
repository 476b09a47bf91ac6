#!/usr/bin/env bash
# Runs Apache Kafka on loopback, for the integration tests: one broker, and one
# controller in a process of its own.
set -euo pipefail

usage() {
	cat <<'EOF'
usage: kafka.sh start [NAME=VALUE]... | restart | stop

  start    Start Kafka on free ports with no data, unless it is running.
           Print its address once it serves groups and transactions.
           Each NAME=VALUE is a further setting for the broker.
  restart  Kill the broker, wait until the controller has fenced it, and start it
           on the same port and data. Print its address.
  stop     Kill Kafka and remove its data. broker.log and controller.log stay.

Needs a JDK (17 or newer) and, for the first start, Maven.
WEIR_KAFKA_DIR sets the run directory (default: .cache/kafka in the checkout).
WEIR_KAFKA_VERSION chooses another Kafka than 4.4.0, such as 3.9.1.
WEIR_KAFKA_LISTENERS adds listeners to the broker, as NAME://HOST:PORT,...
EOF
}

kafka_version=${WEIR_KAFKA_VERSION:-4.4.0}
ready_timeout_s=120
cluster_id=d2Vpci1pbnRlZ3JhdGlvbg # Any 16 bytes, in URL-safe base64.
libs=${XDG_CACHE_HOME:-$HOME/.cache}/weir/kafka-$kafka_version
# These JVMs are short-lived and share a few cores with the tests.
java=(java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp "$libs/*")

say() { echo "kafka.sh: $*" >&2; }

die() {
	say "$@"
	exit 1
}

require_java() {
	command -v java >/dev/null || die "java is missing; install a JDK, version 17 or newer"
	local version
	version=$(java --list-modules 2>/dev/null | sed -n 's/^jdk\.compiler@\([0-9]*\).*/\1/p') || true
	((${version:-0} >= 17)) || die "$(command -v java) is not from a JDK of version 17 or newer; install one"
}

fetch() {
	[[ -d $libs ]] && return
	command -v mvn >/dev/null || die "mvn is missing; install Maven, which fetches Kafka"
	say "fetching Kafka $kafka_version into $libs"
	mkdir -p "$(dirname "$libs")"
	local work
	work=$(mktemp -d "$libs.XXXXXX")
	cat >"$work/pom.xml" <<EOF
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>weir</groupId>
  <artifactId>kafka</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>$kafka_version</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
EOF
	if ! mvn -B -q -f "$work/pom.xml" "-DoutputDirectory=$work/${libs##*/}" \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies >&2; then
		rm -rf "$work"
		die "Maven could not fetch Kafka $kafka_version"
	fi
	# The cache appears whole or not at all. Another checkout may fill it first.
	mv "$work/${libs##*/}" "$(dirname "$libs")/" 2>/dev/null || [[ -d $libs ]] || die "cannot create $libs"
	rm -rf "$work"
}

# Prints two free loopback ports.
free_ports() {
	cat >"$state/FreePorts.java" <<'EOF'
import java.net.InetAddress;
import java.net.ServerSocket;

class FreePorts {
    public static void main(String[] args) throws Exception {
        var loopback = InetAddress.getByName("127.0.0.1");
        try (var a = new ServerSocket(0, 1, loopback); var b = new ServerSocket(0, 1, loopback)) {
            System.out.println(a.getLocalPort() + " " + b.getLocalPort());
        }
    }
}
EOF
	"${java[@]}" "$state/FreePorts.java"
}

configure() {
	rm -rf "$state" "$run_dir"/{controller,broker}.log
	mkdir "$state"
	local ports port controller_port role
	ports=$(free_ports)
	read -r port controller_port <<<"$ports"
	cat >"$state/controller.properties" <<EOF
node.id=0
listeners=CONTROLLER://127.0.0.1:$controller_port
EOF
	# With one partition in each internal topic, one request proves it loaded.
	cat >"$state/broker.properties" <<EOF
node.id=1
listeners=PLAINTEXT://127.0.0.1:$port${WEIR_KAFKA_LISTENERS:+,$WEIR_KAFKA_LISTENERS}
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.min.session.timeout.ms=1000
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=16777216
EOF
	printf '%s\n' "$@" >>"$state/broker.properties"
	printf '%s\n' "$@" | sed -En '/^(authorizer\.|super\.users)/p' >>"$state/controller.properties" # It keeps the ACLs.
	for role in controller broker; do
		cat >>"$state/$role.properties" <<EOF
process.roles=$role
log.dirs=$state/$role.data
controller.listener.names=CONTROLLER
controller.quorum.voters=0@127.0.0.1:$controller_port
EOF
		"${java[@]}" kafka.tools.StorageTool format -t "$cluster_id" -c "$state/$role.properties" >>"$run_dir/$role.log" 2>&1 ||
			fail "could not format the data directory of Kafka's $role"
	done
	echo "127.0.0.1:$port" >"$state/address"
}

# Succeeds if a role's pid file names this run directory's process, and not some
# later one that was given the same pid.
running() {
	local pid=$state/$1.pid
	[[ -s $pid && $(ps -ww -o args= -p "$(<"$pid")" 2>/dev/null) == *" kafka.Kafka $state/$1.properties" ]]
}

launch() {
	local role=$1
	# Job control gives Kafka its own process group, so that it outlives the caller's.
	set -m
	nohup "${java[@]}" -Xms256m -Xmx1g kafka.Kafka "$state/$role.properties" </dev/null >>"$run_dir/$role.log" 2>&1 9>&- &
	set +m
	local pid=$!
	disown "$pid"
	echo "$pid" >"$state/$role.pid"
	# Until the child has become java, running would take it for dead.
	until running "$role" || ! kill -0 "$pid" 2>/dev/null; do sleep 0.05; done
}

# Kafka opens its port before it has created and loaded the topics behind groups
# and transactions, so ask each coordinator for something.
await_ready() {
	cat >"$state/Ready.java" <<'EOF'
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;

class Ready {
    public static void main(String[] args) throws Exception {
        Map<String, Object> config = Map.of("bootstrap.servers", args[0], "reconnect.backoff.max.ms", 200,
            "default.api.timeout.ms", Integer.parseInt(args[1]) * 1000);
        try (var admin = Admin.create(config)) {
            admin.listConsumerGroupOffsets("kafka.sh").all().get();
            admin.fenceProducers(List.of("kafka.sh")).all().get();
        }
    }
}
EOF
	"${java[@]}" -Dorg.slf4j.simpleLogger.defaultLogLevel=error \
		"$state/Ready.java" "$(<"$state/address")" "$ready_timeout_s" >>"$run_dir/broker.log" 2>&1 9>&- &
	local probe=$!
	while kill -0 "$probe" 2>/dev/null; do
		if ! running broker || ! running controller; then
			kill "$probe" 2>/dev/null || true
			fail "Kafka exited while starting"
		fi
		sleep 0.2
	done
	wait "$probe" || fail "Kafka did not serve groups and transactions within $ready_timeout_s s"
}

halt() {
	local role
	for role; do
		running "$role" || continue
		kill -KILL "$(<"$state/$role.pid")" 2>/dev/null || true
		while running "$role"; do sleep 0.05; done
	done
}

fail() {
	halt broker controller
	tail -n 30 "$run_dir"/{controller,broker}.log >&2 || true
	die "$1; see the logs in $run_dir"
}

start() {
	require_java
	fetch
	if ! running broker || ! running controller; then
		halt broker controller
		configure "$@"
		launch controller
		launch broker
	fi
	await_ready
	cat "$state/address"
}

# Succeeds if the controller's latest word on the broker is that it is gone.
fenced() {
	[[ $(grep -Eo 'BrokerRegistrationChangeRecord.* fenced=-?1' "$run_dir/controller.log" | tail -n 1) == *=1 ]]
}

# A broker that is back before the controller has fenced it resumes its decided
# transactions, and then sees its partitions lose their leader. Kafka 4.4 takes those
# for deleted and completes the transactions without markers, so they hang for ever.
await_fenced() {
	local deadline=$((SECONDS + ready_timeout_s))
	until fenced; do
		((SECONDS < deadline)) || fail "the controller did not fence the broker within $ready_timeout_s s"
		sleep 0.2
	done
}

restart() {
	running controller || die "nothing to restart in $run_dir; run start first"
	require_java
	fetch
	halt broker
	await_fenced
	launch broker
	await_ready
	cat "$state/address"
}

stop() {
	halt broker controller
	rm -rf "$state"
}

case $#:${1:-} in
*:start | 1:restart | 1:stop) ;;
1:-h | 1:--help)
	usage
	exit
	;;
*)
	usage >&2
	exit 2
	;;
esac
command -v ps >/dev/null || die "ps is missing; install procps"

run_dir=${WEIR_KAFKA_DIR:-$(dirname "${BASH_SOURCE[0]}")/../.cache/kafka}
mkdir -p "$run_dir"
run_dir=$(CDPATH='' cd "$run_dir" && pwd -P)
# All that stop removes is in here, as the run directory may hold other files.
state=$run_dir/kafka.state

# Two starts at once would each launch a Kafka. macOS has no flock.
exec 9>"$run_dir/kafka.lock"
if command -v flock >/dev/null; then flock 9; fi

"$@"
