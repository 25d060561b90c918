# Prints `count` baskets, one per line: awk -v count=12000 -f baskets.awk
# Each has about ten of 1,000 items: some independent ones, and most of one or two of 200 item sets.

# Park and Miller's generator, so that every awk prints the same file.
function draw_uniform() {
    state = state * 16807 % 2147483647
    return state / 2147483647
}

# Small numbers are more likely.
function draw_skewed(limit) {
    return int(limit * draw_uniform() ^ 2)
}

BEGIN {
    state = 20240131
    for (set = 0; set < 200; set++) {
        sizes[set] = 2 + int(4 * draw_uniform())
        for (member = 0; member < sizes[set]; member++) members[set, member] = draw_skewed(1000)
    }
    for (basket = 0; basket < count; basket++) {
        size = 0
        for (remaining = 2 + int(8 * draw_uniform()); remaining > 0; remaining--) items[size++] = draw_skewed(1000)
        for (remaining = 1 + int(2 * draw_uniform()); remaining > 0; remaining--) {
            set = draw_skewed(200)
            for (member = 0; member < sizes[set]; member++) if (draw_uniform() < 0.8) items[size++] = members[set, member]
        }
        line = ""
        for (position = 0; position < size; position++) {
            if (last_basket[items[position]] != basket + 1) line = line (line == "" ? "" : " ") "item" items[position]
            last_basket[items[position]] = basket + 1
        }
        print line
    }
}
