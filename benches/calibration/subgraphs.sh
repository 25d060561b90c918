# shellcheck shell=bash
for graph in ythan lazega cora "s50 --undirected"; do
    read -r name flags <<<"$graph"
    for options in "--min-support 5 --max-edges 3" "--census 3" "--census 4"; do
        measure_false_positives "subgraphs $options, $name" "import DB $GRAPHS/$name/edges.csv $flags" edges "mine subgraphs DB $options"
    done
done
measure_false_positives "subgraphs with labels, citeseer" "import DB $GRAPHS/labelled/citeseer.lg.gz --undirected" edges \
    "mine subgraphs DB --min-support 5 --max-nodes 3"
measure_false_positives "subgraphs of a collection, chemical-340" "import DB $GRAPHS/labelled/chemical-340.data.gz" members \
    "mine subgraphs DB --min-support 10% --max-edges 6"
for name in MUTAG PTC_MR; do
    [[ ! -d $GRAPHS/$name ]] ||
        measure_false_positives "subgraphs by class, $name" "import DB $GRAPHS/$name" classes "mine subgraphs DB --min-support 5% --max-nodes 10"
done
# The nodes of the motif have the first four of the eight labels.
measure_recovery "subgraphs, motif" "generate DB motif --copies 40 --noise 0 --background 2000" "mine subgraphs DB" \
    "p.support >= 40 AND NOT EXISTS (SELECT 1 FROM lode_subgraph_nodes n WHERE n.pattern_id = p.pattern_id
        AND n.label NOT IN ('kinase', 'ligase', 'receptor', 'channel'))"
