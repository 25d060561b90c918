# shellcheck shell=bash
for graph in ythan little-rock cora yeast-jeong lazega; do
    measure_false_positives "trees, $graph" "import DB $GRAPHS/$graph/edges.csv" edges "mine trees DB"
done
measure_false_positives "trees, shop" "generate DB shop --customers 500" edges "mine trees DB"
measure_false_positives "trees of 4 nodes, ythan" "import DB $GRAPHS/ythan/edges.csv" edges \
    "mine trees DB --max-nodes 4 --max-constants 3 --min-support 10 --no-rules"
# With two nodes, only the rules that conclude a label are tested.
for graph in ythan enron "hospital --undirected" "yeast --undirected"; do
    read -r name flags <<<"$graph"
    measure_false_positives "trees, labels of $name" "import DB $GRAPHS/$name/edges.csv --nodes $GRAPHS/$name/nodes.csv $flags" \
        columns "mine trees DB --labels nodes --max-nodes 2"
done
for pair in "printer ink" "camera memory" "tent sleeping"; do
    read -r first second <<<"$pair"
    measure_recovery "trees, $first" "generate DB shop" "mine trees DB" \
        "u.consequent LIKE '%''$first%' AND u.consequent LIKE '%''$second%'"
done
