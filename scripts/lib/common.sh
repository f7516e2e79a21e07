# shellcheck shell=bash
# What every script starts from: the repository as the working directory, BUILD and NETTRACE.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit

# Relative by default, because make cannot handle a checkout whose path has a space.
export BUILD=${BUILD:-build}
NETTRACE=$(realpath -ms "${NETTRACE:-$BUILD/nettrace}")
export NETTRACE
export PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

# Prints the comment that opens the running script, and exits with the given status.
usage() {
	sed -n '2,/^[^#]/s/^# \?//p' "scripts/${0##*/}" >&$(($1 ? 2 : 1))
	exit "$1"
}

need_root() {
	((EUID == 0)) || die "needs root: run it with sudo"
}

# Runs make as the checkout's owner, so that sudo leaves no files that only root can replace.
build() {
	local as_owner=()

	if [[ ${SUDO_UID:-0} != 0 && $SUDO_UID == "$(stat -c %u .)" ]]; then
		as_owner=(setpriv --reuid "$SUDO_UID" --regid "$SUDO_GID" --init-groups)
	fi
	"${as_owner[@]}" make -s -j "$(nproc)" "$@" >&2
}
