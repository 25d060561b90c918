# Prints a directed graph whose degrees are skewed, as CSV: awk -v nodes=5000 -v edges=20000 -f power_law.awk

# Park and Miller's generator, so that every awk prints the same file. Small numbers are more likely.
function draw_node(exponent) {
    state = state * 16807 % 2147483647
    return int(nodes * (state / 2147483647) ^ exponent)
}

BEGIN {
    state = 1
    print "source,target"
    for (edge = 0; edge < edges; edge++) {
        source = draw_node(1.5)
        print source "," draw_node(2)
    }
}
