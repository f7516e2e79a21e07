# What every file of lab tests loads, in place of ../lib/common.

# shellcheck source=tests/lib/common.bash
source "${BASH_SOURCE[0]%/*}/../lib/common.bash"
# shellcheck source=scripts/lib/guest.sh
source "$REPO/scripts/lib/guest.sh"

# These tests load and unload modules, which no real machine should have done to it.
[[ ${LAB_KERNEL-} ]] || fail "these tests run in the lab: sudo scripts/test lab" || return

# Everything is slower under emulation.
export WAIT_SECONDS=60
