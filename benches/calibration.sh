#!/usr/bin/env bash
# Measures the false-positive and recovery rates of docs/methods.md: benches/calibration.sh [NAME] [SEEDS]
#
# It runs the cases in benches/calibration/*.sh whose name contains NAME. It needs graphlode and sqlite3 on the path,
# and the real graphs in $GRAPHS.
set -euo pipefail

name_filter=${1:-}
seed_count=${2:-40}
: "${GRAPHS:?must name the directory of the real graphs; see CONTRIBUTING.md}"
work_directory=$(mktemp -d)
trap 'rm -r "$work_directory"' EXIT
db=$work_directory/g.db

# Runs graphlode with the words of $1, in which DB stands for the database.
run_graphlode() {
    local arguments
    read -ra arguments <<<"${1//DB/$db}"
    graphlode "${arguments[@]}" 2>"$work_directory/stderr" || { cat "$work_directory/stderr" >&2 && return 1; }
}

# measure_false_positives NAME SETUP NULL_MODEL MINE [CONDITION] counts the shuffles of the graph g in which a run has a
# significant result. NULL_MODEL can join several with +. With the SQL CONDITION on lode_rules as u, only the rules that satisfy it count.
measure_false_positives() {
    [[ $1 == *"$name_filter"* ]] || return 0
    local seed null_model graph positive_count=0
    local sql="SELECT coalesce(significant_patterns, 0) + coalesce(significant_rules, 0) > 0 FROM lode_runs"
    [[ -z ${5:-} ]] || sql="SELECT count(*) > 0 FROM lode_rules u WHERE adjusted_p_value <= 0.05 AND ($5)"
    rm -f "$db"*
    run_graphlode "$2 --graph g" >/dev/null
    cp "$db" "$work_directory/original.db"
    for ((seed = 1; seed <= seed_count; seed++)); do
        cp "$work_directory/original.db" "$db"
        graph=g
        for null_model in ${3//+/ }; do
            run_graphlode "shuffle DB --graph $graph --null-model $null_model --seed $seed" >/dev/null
            graph+=-shuffled
        done
        run_graphlode "$4 --graph $graph" >/dev/null
        positive_count=$((positive_count + $(sqlite3 "$db" "$sql")))
    done
    echo "| $1 | $3 | $positive_count of $seed_count with a significant result |"
}

# measure_recovery NAME GENERATE MINE CONDITION counts the seeds for which the summary has a significant result that
# satisfies the SQL CONDITION. It can use the columns of lode_patterns as p and of lode_rules as u.
measure_recovery() {
    [[ $1 == *"$name_filter"* ]] || return 0
    local seed recovered_count=0
    for ((seed = 1; seed <= seed_count; seed++)); do
        rm -f "$db"*
        run_graphlode "$2 --seed $seed" >/dev/null
        run_graphlode "$3" >/dev/null
        recovered_count=$((recovered_count + $(sqlite3 "$db" "SELECT count(*) > 0 FROM lode_highlights h
            LEFT JOIN lode_patterns p ON p.pattern_id = h.result_id LEFT JOIN lode_rules u ON u.rule_id = h.result_id
            WHERE coalesce(p.adjusted_p_value, u.adjusted_p_value) <= 0.05 AND ($4)")))
    done
    echo "| $1 | planted | $recovered_count of $seed_count recovered |"
}

for cases in "$(dirname "$0")"/calibration/*.sh; do
    # shellcheck source=/dev/null
    source "$cases"
done
