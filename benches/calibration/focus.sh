# shellcheck shell=bash
for case in "chinook Track" "chinook Invoice" "chinook Customer" "northwind Orders"; do
    read -r name focus <<<"$case"
    measure_false_positives "focus, $name $focus" "import DB $GRAPHS/databases/$name.db" columns "mine trees DB --focus $focus"
done
measure_false_positives "focus, shop" "generate DB shop" edges "mine trees DB --focus customer"
measure_false_positives "focus, tags" "import DB $GRAPHS/lastfm/edges.csv --attributes $GRAPHS/lastfm/attributes.csv" columns \
    "mine trees DB --focus all --max-depth 0"
for pair in "printer ink" "camera memory" "tent sleeping"; do
    read -r first second <<<"$pair"
    measure_recovery "focus, $first" "generate DB shop" "mine trees DB --focus customer" \
        "u.consequent LIKE '%''$first%' AND u.consequent LIKE '%''$second%'"
done
