#!/usr/bin/env bash
# Measures the bytes per edge and per result of docs/performance.md: benches/footprint.sh [NAME]
#
# Each case runs at two sizes, and the difference in bytes is divided by the difference in edges or results, so that
# fixed costs drop out. It needs graphlode and sqlite3 on the path, GNU time, and the real graphs in $GRAPHS.
set -euo pipefail

name_filter=${1:-}
: "${GRAPHS:?must name the directory of the real graphs; see docs/performance.md}"
work_directory=$(mktemp -d)
trap 'rm -r "$work_directory"' EXIT
db=$work_directory/g.db

# For a dynamic graph it counts the changes.
edges="SELECT coalesce(nullif((SELECT count(*) FROM lode_changes), 0), edges) FROM lode_graphs"
results="SELECT patterns + rules + anomalies FROM lode_runs"

# Prints the peak memory of a command in bytes. Status 3 is that of a run which a limit stopped.
measure_peak_memory() {
    command time --quiet --format %M --output "$work_directory/peak" graphlode "$@" >/dev/null || (($? == 3))
    echo $((1024 * $(<"$work_directory/peak")))
}

# measure_case NAME COUNTING_SQL SMALL LARGE SETUP COMMAND. In the last two, SIZE stands for each of the two sizes.
measure_case() {
    [[ $1 == *"$name_filter"* ]] || return 0
    local size arguments counts=() memory=() disk=()
    for size in "$3" "$4"; do
        rm -f "$db"*
        read -ra arguments <<<"${5//SIZE/$size}"
        graphlode "${arguments[@]}" >/dev/null
        read -ra arguments <<<"${6//SIZE/$size}"
        memory+=("$(measure_peak_memory "${arguments[@]}")")
        disk+=("$(wc -c <"$db")")
        counts+=("$(sqlite3 "$db" "$2")")
    done
    local count_delta=$((counts[1] - counts[0]))
    printf '%-18s %8d to %8d: %5d bytes of memory each, %4d of disk (peak %d MB; %s results)\n' "$1" "${counts[@]}" \
        $(((memory[1] - memory[0]) / count_delta)) $(((disk[1] - disk[0]) / count_delta)) $((memory[1] / 1000000)) "$(sqlite3 "$db" "$results")"
}

build_mine_command() { echo "mine $1 $db --threads 2"; }
build_import_command() { echo "import $db $GRAPHS/$1"; }

measure_case "trees, edges" "$edges" 100000 400000 "generate $db shop --customers SIZE" "$(build_mine_command trees) --min-support 10% --directions out"
measure_case "closed, edges" "$edges" 100000 400000 "generate $db shop --customers SIZE" "$(build_mine_command closed) --min-support 10% --abstraction core:2"
measure_case "dynamic, changes" "$edges" 2500 10000 "generate $db dynamic --steps SIZE --orders 10 --customers SIZE" "$(build_mine_command dynamic) --min-support 50%"
measure_case "approx, edges" "$edges" 100000 400000 "generate $db motif --background SIZE" "$(build_mine_command approx) --min-support 3 --tolerance 0"
measure_case "temporal, edges" "$edges" 5 20 "generate $db temporal --nurses 300 --hours 80 --nodes SIZE0000 --edges SIZE00000" \
    "$(build_mine_command temporal) --focus nurse --tick 1h --min-support 5%"

limit="--max-results SIZE"
measure_case "trees, results" "$results" 250000 1000000 "$(build_import_command p2p-gnutella08/edges.csv)" "$(build_mine_command trees) --min-support 20 --max-nodes 4 $limit"
measure_case "closed, results" "$results" 250000 1000000 "$(build_import_command "chess/edges.csv --attributes $GRAPHS/chess/attributes.csv")" \
    "$(build_mine_command closed) --min-support 1400 $limit"
measure_case "dynamic, results" "$results" 10000 50000 "$(build_import_command dynamic/enron.dgr)" "$(build_mine_command dynamic) --min-support 1% --time-abstraction nodes $limit"
measure_case "approx, results" "$results" 20000 80000 "$(build_import_command "yeast/edges.csv --similar $GRAPHS/yeast/similar.csv --undirected")" \
    "$(build_mine_command approx) --tolerance 2 --min-support 2 --all $limit"
measure_case "temporal, results" "$results" 250000 1000000 "$(build_import_command "hospital/edges.csv --nodes $GRAPHS/hospital/nodes.csv --undirected --time-unit seconds")" \
    "$(build_mine_command temporal) --focus NUR --tick 1h --max-edges 5 --min-support 2% $limit"
