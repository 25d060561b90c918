#!/usr/bin/env bash
# Splits real graphs at random, mines both parts, and counts the splits in which `diff` finds a significant difference.
# Usage: GRAPHS=DIRECTORY [GRAPHLODE=BINARY] benches/halves.sh [PATTERN] [SEEDS]
set -euo pipefail
graphlode=${GRAPHLODE:-target/release/graphlode}
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# Writes the share $3 of the CSV file $1 to a.csv and the rest to b.csv. The unit $2 is `row`, `source` or `node`, or
# `version`, which is `row` with all rows in b.csv.
split_file() {
    awk -F, -v unit="$2" -v share="$3" -v seed="$4" -v a="$scratch/a.csv" -v b="$scratch/b.csv" '
        function get_side(key) { if (!(key in sides)) sides[key] = rand() < share; return sides[key] }
        NR == 1 { srand(seed); print > a; print > b; next }
        { side = unit == "source" || unit == "node" ? get_side($1) : rand() < share }
        unit == "node" && get_side($2) != side { next }
        side { print > a }
        !side || unit == "version" { print > b }' "$1"
}

printf 'case\tunit\tshare\tsplits\twith a difference\tresults compared\n'
while IFS='|' read -r file unit share import_flags mine_arguments; do
    name="$file: $mine_arguments"
    [[ "$name $unit" =~ ${1:-.} ]] || continue
    read -ra import_flags <<<"${import_flags//GRAPHS/$GRAPHS}"
    read -ra mine_arguments <<<"$mine_arguments"
    for seed in $(seq "${2:-20}"); do
        rm -f "$scratch"/halves.db*
        split_file "$GRAPHS/$file" "$unit" "$share" "$seed"
        for part in a b; do
            if [[ $file == */attributes.csv ]]; then input=(--attributes "$scratch/$part.csv"); else input=("$scratch/$part.csv"); fi
            "$graphlode" import "$scratch/halves.db" "${input[@]}" "${import_flags[@]}" >/dev/null
            "$graphlode" mine "${mine_arguments[@]}" "$scratch/halves.db" --graph $part --no-significance >/dev/null
        done
        "$graphlode" diff "$scratch/halves.db" >/dev/null
        sqlite3 -separator ' ' "$scratch/halves.db" 'SELECT significant > 0, compared FROM lode_run_comparisons'
    done | awk -v prefix="$name\t$unit\t$share" '{ found += $1; compared += $2 } END { print prefix "\t" NR "\t" found "\t" int(compared / NR) }'
done <<'CASES'
cora/edges.csv|row|0.5||trees --min-support 8
cora/edges.csv|source|0.5||trees --min-support 8
cora/edges.csv|node|0.5||trees --min-support 8
cora/edges.csv|row|0.3||trees --min-support 8
cora/edges.csv|version|0.9||trees --min-support 10
ythan/edges.csv|row|0.5||trees --min-support 5
lazega/edges.csv|source|0.3||trees --min-support 12
lazega/edges.csv|source|0.5||trees --min-support 25
mushroom/attributes.csv|source|0.3||trees --min-support 20% --max-conditions 2 --focus all
umls/edges.csv|row|0.5||trees --closing --min-support 30 --min-confidence 0.2
umls/edges.csv|version|0.9||trees --closing --min-support 100 --min-confidence 0.5
lazega/edges.csv|source|0.5||trees --closing --min-support 10 --min-confidence 0.1
mushroom/attributes.csv|source|0.5||closed --min-support 20%
lazega/edges.csv|row|0.5|--attributes GRAPHS/lazega/attributes.csv|closed --abstraction core:2 --min-support 12
yeast/edges.csv|row|0.5|--undirected --nodes GRAPHS/yeast/nodes.csv|approx --by-shape --max-nodes 3
yeast/edges.csv|node|0.5|--undirected --nodes GRAPHS/yeast/nodes.csv|subgraphs --min-support 12 --max-edges 2
cora/edges.csv|row|0.4||subgraphs --census 3
enron/edges.csv|row|0.5||dynamic --tick 7d --max-edges 2 --min-support 10 --min-confidence 0
enron/edges.csv|row|0.5||temporal --tick 1d --window 3d --max-edges 2 --min-support 50 --min-confidence 0
hospital/edges.csv|row|0.5|--undirected --nodes GRAPHS/hospital/nodes.csv|temporal --focus NUR --tick 600 --window 1200 --max-edges 2 --min-support 20 --min-confidence 0
enron/edges.csv|source|0.5||temporal --tick 1d --window 3d --max-steps 2 --min-support 50 --min-confidence 0
CASES
