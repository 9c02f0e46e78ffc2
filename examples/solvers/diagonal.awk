# Solves ERM with a diagonal M by the ellipsoid method:  awk -f diagonal.awk PROBLEM ANSWER
# It suits a handful of features. Test it with
#   graphmetric battery --select diagonal --exclude matching -- awk -f diagonal.awk

BEGIN { answer = ARGV[2]; ARGC = 2; nodes = pairs = 0 }
NR == 1 && $0 != "graphmetric-problem 1" { exit unknown = 1 }
NR <= 9 { header[$1] = $2; q = header["features"]; next }
nodes < header["nodes"] { for (a = 1; a <= q; a++) x[nodes, a] = $a; nodes++; next }
{
    sign[pairs] = $3; weight[pairs] = $4
    for (a = 1; a <= q; a++) {
        square[pairs * q + a] = (x[$1, a] - x[$2, a]) ^ 2
        mean[a] += square[pairs * q + a] / header["pairs"]
    }
    pairs++
}

# The objective at the diagonal m. A subgradient is left in g.
function objective(    a, k, d, loss, total) {
    for (a = 1; a <= q; a++) { g[a] = header["l2"] * m[a]; total += g[a] * m[a] / 2 }
    for (k = 0; k < pairs; k++) {
        d = 0
        for (a = 1; a <= q; a++) d += m[a] * square[k * q + a]
        if ((loss = header["margin"] + sign[k] * (d - 1)) <= 0) continue
        total += weight[k] * loss
        for (a = 1; a <= q; a++) g[a] += weight[k] * sign[k] * square[k * q + a]
    }
    return total
}

# The ellipsoid {m + B u : |u| <= 1} holds an optimum. Replace it by the least one around the
# half that g points away from, and return how far the objective could fall within it.
function cut(    a, b, p, norm, step, stretch) {
    for (b = 1; b <= q; b++) {
        for (a = 1; a <= q; a++) p[b] += B[a, b] * g[a]
        norm += p[b] ^ 2
    }
    if ((norm = sqrt(norm)) == 0) return 0
    stretch = q > 1 ? q / sqrt(q * q - 1) : 1
    for (a = 1; a <= q; a++) {
        step = 0
        for (b = 1; b <= q; b++) step += B[a, b] * p[b] / norm
        m[a] -= step / (q + 1)
        for (b = 1; b <= q; b++)
            B[a, b] = stretch * B[a, b] + (q / (q + 1) - stretch) * step * p[b] / norm
    }
    return norm
}

END {
    if (unknown || !header["diagonal"] || header["node_thresholds"]) {
        print "this solver takes only ERM with a diagonal M, in a problem file of version 1"
        exit 1
    }
    for (a = 1; a <= q; a++) B[a, a] = mean[a] ? 1e4 / mean[a] : 1
    least = 1e300
    while (1) {
        negative = 0
        for (a = 1; a <= q; a++) if (m[a] < 0) negative = a
        if (negative) {
            for (a = 1; a <= q; a++) g[a] = -(a == negative)
            cut()
            continue
        }
        if ((value = objective()) < least) { least = value; for (a = 1; a <= q; a++) best[a] = m[a] }
        if (cut() <= 1e-8 * least + 1e-14) break
    }
    printf "graphmetric-answer 1\nobjective %.17g\nmetric\n", least > answer
    for (a = 1; a <= q; a++) printf "%.17g\n", best[a] > answer
}
