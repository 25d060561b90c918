# shellcheck shell=bash
# Item sets are tested under the null model `columns`, and groups under `attributes`. Each run also has rules, and tests
# whether the nodes of an item link to each other.

measure_closed() {
    local name=$1 setup=$2 group_options=$3
    measure_false_positives "closed item sets, $name" "$setup" columns "mine closed DB ${4:-}"
    measure_false_positives "closed groups, $name" "$setup" attributes "mine closed DB $group_options"
}

debian=$(dirname "$0")/../datasets/debian
measure_closed debian "import DB $debian/edges.csv --nodes $debian/nodes.csv --attributes $debian/attributes.csv" \
    "--abstraction core:2 --local"
measure_closed s50 "import DB $GRAPHS/s50/edges.csv --attributes $GRAPHS/s50/attributes.csv" "--communities 3"
measure_closed lazega "import DB $GRAPHS/lazega/edges.csv --nodes $GRAPHS/lazega/values.csv" \
    "--abstraction core:4 --layer advice"
measure_closed dblp "import DB $GRAPHS/dblp_db/edges.csv --attributes $GRAPHS/dblp_db/attributes.csv" \
    "--abstraction core:3 --local"
measure_false_positives "closed groups by label, yeast" "import DB $GRAPHS/yeast/edges.csv --nodes $GRAPHS/yeast/nodes.csv" \
    columns "mine closed DB --abstraction core:2"

measure_recovery "closed item sets" "generate DB groups" "mine closed DB" "p.pattern = '{rowing, sailing}'"
measure_recovery "closed groups" "generate DB groups" "mine closed DB --abstraction core:2 --local" \
    "'{chess, go}' IN (p.pattern, u.consequent)"
