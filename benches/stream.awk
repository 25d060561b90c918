# Writes about `edges` timed edges to old.csv, and the next 1% to new.csv: awk -v kind=ward|cases -v edges=N -f stream.awk
# A ward has 300 nurses among `edges` / 10 other nodes, and 200 hours. Its nodes go to old-nodes.csv and new-nodes.csv.

function write_edge(source, target, label, time) {
    if (time < END_TIME + SPAN / 100) printf "%s,%s,%s,%d\n", source, target, label, time > (time < END_TIME ? "old.csv" : "new.csv")
}

function write_ward(    node_count, node, row, time, nurse, patient) {
    node_count = edges / 10
    print "node,label" > "old-nodes.csv"
    print "node,label" > "new-nodes.csv"
    for (node = 0; node < 300; node++) printf "n%d,nurse\np%d,patient\nd%d,doctor\n", node, node, node > "old-nodes.csv"
    for (node = 0; node < node_count * 1.01; node++) printf "%d,kind%d\n", node, node % 20 > (node < node_count ? "old-nodes.csv" : "new-nodes.csv")
    for (row = 0; row < edges * 1.01; row++) {
        time = END_TIME - SPAN + row * SPAN / edges
        if (row % 500 == 0) {
            nurse = "n" int(rand() * 300)
            patient = "p" int(rand() * 300)
            write_edge(nurse, patient, "visits", time)
            write_edge(patient, int(rand() * node_count), "uses", time)
            if (rand() < 0.7) write_edge(nurse, "d" int(rand() * 300), "calls", time + 3600)
        } else {
            write_edge(int(rand() * node_count), int(rand() * node_count * (time < END_TIME ? 1 : 1.01)), "uses", time)
        }
    }
}

function write_cases(    case_count, number, trace, activities, count, step, time) {
    case_count = edges / 8
    for (number = 0; number < case_count * 1.01; number++) {
        trace = "register" (rand() < 0.6 ? " note" int(rand() * 12) : "") (rand() < 0.5 ? " online" : " phone") " check"
        trace = trace (rand() < 0.999 ? " assess" : "") (rand() < 0.6 ? " approve pay" : rand() < 0.7 ? " reject appeal" : " reject")
        count = split(trace " close", activities)
        time = END_TIME - SPAN + number * SPAN / case_count
        for (step = 1; step <= count; step++) {
            write_edge("c" number, activities[step], "", time)
            time += 1 + int(rand() * 86400)
        }
    }
}

BEGIN {
    END_TIME = 1700001000
    SPAN = kind == "ward" ? 200 * 3600 : 700 * 86400
    print "source,target,label,time" > "old.csv"
    print "source,target,label,time" > "new.csv"
    if (kind == "ward") write_ward(); else write_cases()
}
