# shellcheck shell=bash
# The cases of `mine dynamic` for benches/calibration.sh.

measure_false_positives "dynamic ward" "import DB datasets/ward.csv --nodes datasets/ward-nodes.csv" times \
    "mine dynamic DB --tick 1h"
measure_false_positives "dynamic hospital" \
    "import DB $GRAPHS/hospital/edges.csv --nodes $GRAPHS/hospital/nodes.csv --undirected" times \
    "mine dynamic DB --tick 3600"
measure_false_positives "dynamic enron" "import DB $GRAPHS/enron/edges.csv" times "mine dynamic DB --tick 604800"
measure_false_positives "dynamic movielens" "import DB $GRAPHS/movielens/edges.csv" times \
    "mine dynamic DB --tick 31536000 --max-edges 2"
measure_false_positives "dynamic enron by day" "import DB $GRAPHS/enron/edges.csv" times \
    "mine dynamic DB --tick 86400 --max-edges 2"
measure_false_positives "dynamic defaults, ward" "generate DB temporal" times "mine dynamic DB"
measure_false_positives "dynamic defaults, claims" "generate DB cases --cases 300" times "mine dynamic DB"
measure_false_positives "dynamic defaults, hospital" \
    "import DB $GRAPHS/hospital/edges.csv --nodes $GRAPHS/hospital/nodes.csv --undirected" times "mine dynamic DB"
measure_false_positives "dynamic names, claims" "generate DB cases --cases 300" times \
    "mine dynamic DB --node-labels names --tick 1d --max-edges 2"

measure_recovery "dynamic orders" "generate DB dynamic" "mine dynamic DB" \
    "u.consequent LIKE '%(placed=>packed)%(pending=>cleared)%(+ready)%'"
measure_recovery "dynamic ward" "generate DB temporal" "mine dynamic DB --tick 1h" \
    "u.consequent LIKE '%briefs%' AND u.consequent LIKE '%(+calls)%'"
