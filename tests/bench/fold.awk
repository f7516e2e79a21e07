# Folds the stacks that `perf script -F ip,sym` or bpftrace prints, each with its leaf first.
/^\]: / { counts[stack] += $2; stack = ""; next }
/^@/ { next }
NF { sub(/\+[0-9]+$/, "", $NF); stack = stack == "" ? $NF : $NF ";" stack; next }
stack != "" { counts[stack]++; stack = "" }
END { for (stack in counts) print stack, counts[stack] }
