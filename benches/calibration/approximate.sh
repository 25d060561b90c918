# shellcheck shell=bash disable=SC2154
yeast="import DB $GRAPHS/yeast/edges.csv --nodes $GRAPHS/yeast/nodes.csv --similar $GRAPHS/yeast/similar.csv --undirected"
measure_false_positives "approx by similarity, yeast" "$yeast" edges "mine approx DB"
measure_false_positives "approx by similarity, yeast without labels" "${yeast/--nodes $GRAPHS\/yeast\/nodes.csv /}" edges "mine approx DB"
measure_false_positives "approx by similarity, motif" "generate DB motif" edges "mine approx DB --tolerance 1.5"
measure_false_positives "approx by similarity, motif with 20 copies" "generate DB motif --copies 20 --background 100" edges "mine approx DB --max-nodes 3"
# Only yeast has similarities of its own. In the other graphs, each node is similar to the next three by name.
for graph in s50 ythan lazega; do
    tail -n +2 "$GRAPHS/$graph/edges.csv" | cut -d, -f1,2 | tr , '\n' | sort -u | awk '
        BEGIN { print "node,other,penalty" }
        { names[NR] = $0; for (i = NR - 3; i < NR; i++) if (i > 0) print $0 "," names[i] ",0.1" }' >"$work_directory/similar.csv"
    measure_false_positives "approx by similarity, $graph" \
        "import DB $GRAPHS/$graph/edges.csv --similar $work_directory/similar.csv" edges "mine approx DB --max-nodes 3"
done
measure_false_positives "approx by label, lazega" "import DB $GRAPHS/lazega/edges.csv" edges "mine approx DB --max-nodes 4"
measure_false_positives "approx by label, little-rock" "import DB $GRAPHS/little-rock/edges.csv" edges "mine approx DB --max-nodes 4"
measure_false_positives "approx by label, cora" "import DB $GRAPHS/labelled/cora.lg.gz" edges "mine approx DB"
measure_false_positives "approx by label, ythan" "import DB $GRAPHS/ythan/edges.csv --nodes $GRAPHS/ythan/nodes.csv" edges "mine approx DB"
measure_false_positives "approx by label, s50" "import DB $GRAPHS/s50/edges.csv --undirected" edges "mine approx DB"
measure_false_positives "approx by label, motif" "generate DB motif" edges "mine approx DB --by-label"
measure_recovery "approx, motif" "generate DB motif" "mine approx DB --min-support 3 --tolerance 1.5" \
    "p.nodes >= 3 AND p.pattern NOT LIKE '%n%'"
