# shellcheck shell=bash
# Cases for benches/calibration.sh.

hospital="import DB $GRAPHS/hospital/edges.csv --nodes $GRAPHS/hospital/nodes.csv --undirected"
enron="import DB $GRAPHS/enron/edges.csv --nodes $GRAPHS/enron/nodes.csv"

measure_false_positives "temporal rules, ward" "generate DB temporal" times \
    "mine temporal DB --focus nurse --tick 1h --window 2h"
measure_false_positives "temporal rules, hospital" "$hospital" times "mine temporal DB --focus NUR"
measure_false_positives "temporal rules, enron" "$enron" times "mine temporal DB --focus Employee"
measure_false_positives "temporal rules, enron without node labels" "import DB $GRAPHS/enron/edges.csv" times \
    "mine temporal DB --max-edges 2"
measure_false_positives "temporal rules, movielens" \
    "import DB $GRAPHS/movielens/edges.csv --nodes $GRAPHS/movielens/nodes.csv" times "mine temporal DB --focus User"

for consequent in takes calls; do
    measure_recovery "temporal rules, $consequent" "generate DB temporal" \
        "mine temporal DB --focus nurse --tick 1h --window 2h" \
        "u.antecedent || ' => ' || u.consequent IN (
            'u:nurse -[visits]-> a:patient, a <-[examines]- b:doctor => u:nurse -[takes]-> a:sample',
            'u:nurse <-[briefs]- a:doctor => u:nurse -[calls]-> a:pharmacy') AND u.consequent LIKE '%$consequent%'"
done

measure_false_positives "temporal sequences, claims" "generate DB cases" times "mine temporal DB"
measure_false_positives "temporal sequences, ward" "generate DB temporal" times \
    "mine temporal DB --tick event --max-steps 3"
measure_false_positives "temporal sequences, enron" "$enron" times "mine temporal DB --max-steps 2"
measure_false_positives "temporal sequences, hospital" "$hospital" times \
    "mine temporal DB --max-constants 1 --tick event"
measure_false_positives "temporal defaults, ward" "generate DB temporal" times "mine temporal DB"
measure_false_positives "temporal defaults, hospital" "$hospital" times "mine temporal DB"
measure_false_positives "temporal partners, claims" "generate DB cases" times "mine temporal DB --shared 2"
measure_false_positives "temporal partners, ward" "generate DB temporal" times "mine temporal DB --shared 2"
measure_false_positives "temporal partners, enron" "$enron" times "mine temporal DB"
measure_false_positives "temporal partners, hospital" "$hospital" times "mine temporal DB --shared 2 --tick 60"

measure_recovery "temporal sequences, approve" "generate DB cases" "mine temporal DB" \
    "u.antecedent LIKE '%online%check%assess%' AND u.consequent LIKE '%approve%'"
measure_recovery "temporal sequences, appeal" "generate DB cases" "mine temporal DB" \
    "u.antecedent LIKE 'u -> ''reject''%notify%' AND u.consequent LIKE '%appeal%'"
