#!/usr/bin/env bash
# A Trino cluster on loopback, for trying `mine trees --engine` and for its tests. The catalog `memory` keeps its
# tables in memory, and `files` as ORC files.
set -euo pipefail

usage="usage: $0 install|start|status|kill-worker|stop

  install      fetch Trino and its Java from conda-forge (1.4 GB)
  start        install if need be, start whichever of the coordinator and the two workers is not running, and wait
  status       print the addresses, or fail if the cluster is not running
  kill-worker  end one worker abruptly
  stop         end all three

TRINO_DIR is where everything is kept (default: target/trino). TRINO_PORT is the first of four ports (default: 18080)."

package=trino-server=434
dir=${TRINO_DIR:-$(dirname "$0")/../target/trino}
port=${TRINO_PORT:-18080}
https_port=$((port + 3))
nodes=(coordinator worker1 worker2)
startup_timeout=600

fail() {
    echo "$0: $*" >&2
    exit 1
}

install_trino() {
    [[ -e $dir/installed ]] && return
    command -v micromamba >/dev/null || fail "micromamba is missing. It installs Trino: put it on the PATH and try again."
    rm -rf "$dir/env"
    micromamba create --yes --quiet --prefix "$dir/env" --override-channels --channel conda-forge "$package" 'openssl>=3' >&2
    touch "$dir/installed"
}

# Prints the process id of a node if it runs. After a reboot, the id on file may be that of another program.
get_process_id() {
    local id
    id=$(cat "$dir/$1/pid" 2>/dev/null) && [[ $(ps -ww -o args= -p "$id") == *"$dir/$1/config.properties"* ]] && echo "$id"
}

# A certificate for the HTTPS port, and a password for the user `miner`.
create_credentials() (
    umask 077
    mkdir -p "$dir/secrets"
    cd "$dir/secrets"
    openssl=$dir/env/bin/openssl
    "$openssl" req -x509 -newkey rsa:2048 -noenc -days 365 -subj /CN=127.0.0.1 -keyout key.pem -out certificate.pem 2>openssl.log
    cat key.pem certificate.pem >server.pem
    "$openssl" rand -hex 32 >shared
    "$openssl" rand -hex 16 >password
    salt=$("$openssl" rand -hex 16)
    hash=$("$openssl" kdf -keylen 64 -kdfopt digest:SHA1 -kdfopt "pass:$(cat password)" -kdfopt "hexsalt:$salt" \
        -kdfopt iter:1000 PBKDF2 | tr -d ':\n' | tr A-F a-f)
    echo "miner:1000:$salt:$hash" >users
)

configure_node() (
    umask 077
    node=$1
    mkdir -p "$dir/files" "$dir/$node/etc/catalog" "$dir/$node/plugins"
    cd "$dir/$node"
    ln -sfn "$dir/env/opt/trino-server/plugin/memory" plugins/memory
    printf '%s\n' connector.name=memory memory.max-data-per-node=1GB >etc/catalog/memory.properties
    ln -sfn "$dir/env/opt/trino-server/plugin/hive" plugins/hive
    printf '%s\n' connector.name=hive hive.metastore=file "hive.metastore.catalog.dir=file://$dir/files" \
        hive.security=allow-all >etc/catalog/files.properties
    # A failed worker is detected in seconds, not minutes, and every table is spread over both workers. The rest
    # cuts down the messages between the nodes, which on small graphs cost more than the counting.
    cat >config.properties <<END
node.id=$node
node.environment=loopback
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
node.external-address=127.0.0.1
http-server.http.port=$2
http-server.log.enabled=false
discovery.uri=http://127.0.0.1:$port
internal-communication.shared-secret=$(cat "$dir/secrets/shared")
plugin.dir=plugins
query.remote-task.max-error-duration=40s
scale-writers=false
task.concurrency=2
task.status-refresh-max-wait=3s
task.info-update-interval=5s
enable-dynamic-filtering=false
END
    if [[ $node != coordinator ]]; then
        echo coordinator=false >>config.properties
        return
    fi
    # The failure detector excludes a worker for some seconds after it has first been listed as active, and whenever a
    # busy machine delays its heartbeats. A table in memory is then unreadable. Without the detector, a statement on a
    # dead worker fails after `query.remote-task.max-error-duration`.
    ln -sfn "$dir/env/opt/trino-server/plugin/password-authenticators" plugins/password-authenticators
    printf '%s\n' password-authenticator.name=file "file.password-file=$dir/secrets/users" >etc/password-authenticator.properties
    cat >>config.properties <<END
coordinator=true
node-scheduler.include-coordinator=false
web-ui.enabled=false
failure-detector.enabled=false
http-server.https.enabled=true
http-server.https.port=$https_port
http-server.https.keystore.path=$dir/secrets/server.pem
http-server.authentication.type=PASSWORD
http-server.authentication.allow-insecure-over-http=true
END
)

# The flags spare the CPU: three short-lived JVMs on one machine gain nothing from the optimising compiler, from
# collector threads, or from verifying classes.
launch_node() (
    cd "$dir/$1"
    nohup "$dir/env/bin/java" -Xms2g -Xmx4g -Xmn256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 \
        -XX:ReservedCodeCacheSize=256m -XX:MetaspaceSize=256m -XX:+ExitOnOutOfMemoryError \
        -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote \
        -Djdk.attach.allowAttachSelf=true -Djava.net.preferIPv4Stack=true -Dfile.encoding=UTF-8 \
        "-Dconfig=$dir/$1/config.properties" -cp "$dir/env/opt/trino-server/lib/*" io.trino.server.TrinoServer \
        </dev/null >log 2>&1 &
    echo $! >pid
)

# The coordinator learns of the workers some seconds after their logs say that they have started.
is_ready() {
    local node page next pages=
    for node in "${nodes[@]}"; do
        get_process_id "$node" >/dev/null || fail "$node ended; see $dir/$node/log"
        grep -q 'SERVER STARTED' "$dir/$node/log" || return
    done
    local curl=(curl --silent --fail --noproxy '*' --max-time 60 --header 'X-Trino-User: miner')
    page=$("${curl[@]}" --data-binary "SELECT count(*) FROM system.runtime.nodes WHERE state = 'active'" \
        "http://127.0.0.1:$port/v1/statement") || return
    while next=$(grep -o '"nextUri":"[^"]*' <<<"$page"); do
        page=$("${curl[@]}" "${next##*\"}") || return
        pages+=$page
    done
    [[ $pages == *'"data":[[3]]'* ]]
}

start() {
    command -v curl >/dev/null || fail "curl is missing. It tells when the cluster is ready."
    install_trino
    get_process_id coordinator >/dev/null || { stop && create_credentials; }
    local index deadline=$((SECONDS + startup_timeout))
    # Stop all nodes if any fails to start.
    trap stop EXIT
    for index in "${!nodes[@]}"; do
        get_process_id "${nodes[index]}" >/dev/null && continue
        configure_node "${nodes[index]}" $((port + index))
        : >"$dir/${nodes[index]}/log"
        launch_node "${nodes[index]}"
    done
    # The coordinator refreshes its node list every 5 seconds, so the first success may be for a worker that was killed.
    until is_ready && sleep 6 && is_ready; do
        sleep 1
        ((SECONDS < deadline)) || fail "the cluster was not ready after $startup_timeout seconds; see $dir/*/log"
    done
    trap - EXIT
    status
}

status() {
    local node
    for node in "${nodes[@]}"; do
        get_process_id "$node" >/dev/null || fail "$node is not running; start it with: $0 start"
    done
    echo "without a login: trino://miner@127.0.0.1:$port/memory/default"
    echo "with a password: trino://miner@127.0.0.1:$https_port/memory/default"
    echo "password file: $dir/secrets/password"
    echo "certificate: $dir/secrets/certificate.pem"
}

# The nodes have no persistent state, so they need no graceful shutdown.
kill_node() {
    local id
    id=$(get_process_id "$1") || return 0
    kill -KILL "$id"
    while get_process_id "$1" >/dev/null; do sleep 0.1; done
}

stop() {
    local node
    for node in "${nodes[@]}"; do kill_node "$node"; done
}

case "$#:${1:-}" in
1:start | 1:status | 1:stop) action=("$1") ;;
1:install) action=(install_trino) ;;
1:kill-worker) action=(kill_node worker2) ;;
*) fail "$usage" ;;
esac
mkdir -p "$dir"
dir=$(cd "$dir" && pwd -P)
"${action[@]}"
