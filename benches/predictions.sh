#!/usr/bin/env bash
# Measures the figures of docs/methods.md: benches/predictions.sh [NAME]
#
# It needs graphlode and sqlite3 on the path, GNU time, and the real graphs in $GRAPHS. A published split is the files
# train, valid and test with the extension .tsv.gz in $GRAPHS/splits/NAME.
set -euo pipefail

name_filter=${1:-}
: "${GRAPHS:?must name the directory of the real graphs; see CONTRIBUTING.md}"
work_directory=$(mktemp -d)
trap 'rm -r "$work_directory"' EXIT
db=$work_directory/g.db

# Prints the CPU seconds of a command.
measure_cpu_time() {
    command time --format '%U %S' --output "$work_directory/time" graphlode "$@" &>/dev/null
    awk '{ printf "%.1f", $1 + $2 }' "$work_directory/time"
}

# Starts a case in a new database, or fails if the filter excludes it.
start_case() {
    name=$1
    rm -f "$db"
    [[ $name == *"$name_filter"* ]]
}

# measure_case MINE_OPTIONS SCORE_OPTIONS
measure_case() {
    # shellcheck disable=SC2086
    seconds="$(measure_cpu_time mine trees "$db" --closing $1) | $(measure_cpu_time score "$db" $2)"
    figures=$(sqlite3 "$db" "
        SELECT group_concat(printf('%.3f', rules), ' | ') FROM lode_scores WHERE measure NOT GLOB 'precision*';
        SELECT printf('%.3f', degree) FROM lode_scores WHERE measure = 'mrr';
        SELECT printf('%.3f', sum(predictions * abs(mean_score - observed)) / sum(predictions))
        FROM lode_reliability WHERE min_score >= 0.1")
    echo "| $name | ${figures//$'\n'/ | } | $seconds |"
}

echo '| Graph | MRR | Hits@1 | Hits@10 | MRR by degree | Calibration error | Mining, CPU s | Scoring, CPU s |'
for directory in "$GRAPHS"/splits/*; do
    start_case "$(basename "$directory"), published split" || continue
    columns=source,label,target
    options='--graph train'
    if [[ $name == icews* ]]; then
        columns+=,time
        options+=' --predict next-step'
    fi
    for part in train valid test; do
        graphlode import "$db" "$directory/$part.tsv.gz" --graph $part --columns $columns &>/dev/null
    done
    measure_case "$options" '--held-out test --filter valid'
done

if start_case 'movielens, by time'; then
    tail -n +2 "$GRAPHS/movielens/edges.csv" | sort -s -t, -k4,4n >"$work_directory/sorted.csv"
    head -n 80000 "$work_directory/sorted.csv" >"$work_directory/train.csv"
    sed -n 80001,90000p "$work_directory/sorted.csv" >"$work_directory/test.csv"
    for part in train test; do
        graphlode import "$db" "$work_directory/$part.csv" --columns source,target,label,time &>/dev/null
    done
    measure_case '--graph train' '--held-out test'
fi

for file in "$GRAPHS"/*/edges.csv; do
    start_case "$(basename "$(dirname "$file")")" || continue
    [[ $name != @(chess|mushroom|toy8|wn18rr|fb15k-237) ]] || continue
    options=()
    [[ $name != @(s50|dblp_db|lastfm|facebook|yeast|hospital) ]] || options=(--undirected)
    graphlode import "$db" "$file" --graph g "${options[@]}" &>/dev/null
    graphlode split "$db" &>/dev/null
    measure_case '--graph g-train' ''
done
