# shellcheck shell=bash
# The null model `edges` keeps mutual pairs, so the rules of reciprocity are calibrated under `edges-unpaired` only.
closing="mine trees DB --closing --no-model"
not_reciprocity="replace(replace(u.antecedent, '<-', '-'), '- x2', '-> x2') <> u.consequent"
for name in ythan little-rock cora lazega umls email-eu-core; do
    measure_false_positives "horn $name" "import DB $GRAPHS/$name/edges.csv" edges "$closing" "$not_reciprocity"
    measure_false_positives "horn $name" "import DB $GRAPHS/$name/edges.csv" edges-unpaired "$closing"
done
for name in s50 yeast lastfm; do
    measure_false_positives "horn $name" "import DB $GRAPHS/$name/edges.csv --undirected" edges "$closing"
done
measure_false_positives "horn hospital" "import DB $GRAPHS/hospital/edges.csv --nodes $GRAPHS/hospital/nodes.csv --undirected" edges "$closing"
measure_false_positives "horn ythan, 4 nodes" "import DB $GRAPHS/ythan/edges.csv" edges-unpaired "$closing --max-nodes 4"
measure_recovery "horn triangle" "generate DB facts" "$closing" "u.antecedent || u.consequent GLOB '*located_in*'"
measure_recovery "horn reciprocity" "generate DB facts" "$closing" "u.antecedent = 'x1 <-[knows]- x2'"
