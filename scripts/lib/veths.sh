# shellcheck shell=bash
# Two namespaces of the script's own, joined by veths, and the jobs that run in them.

SENDER=nettrace-$$-tx
RECEIVER=nettrace-$$-rx

# add_link DEVICE N: from peerN at 10.0.N.1 in $SENDER to DEVICE at 10.0.N.2 in $RECEIVER.
add_link() {
	[[ -e /run/netns/$SENDER ]] || ip netns add "$SENDER"
	[[ -e /run/netns/$RECEIVER ]] || ip netns add "$RECEIVER"
	ip -n "$RECEIVER" link add "$1" type veth peer name "peer$2" netns "$SENDER"
	ip -n "$SENDER" address add "10.0.$2.1/24" dev "peer$2"
	ip -n "$RECEIVER" address add "10.0.$2.2/24" dev "$1"
	ip -n "$SENDER" link set "peer$2" up
	ip -n "$RECEIVER" link set "$1" up
}

# add_napi_link DEVICE N: the same, with a NAPI of its own, as a NIC has.
add_napi_link() {
	add_link "$@"
	ip netns exec "$RECEIVER" ethtool -K "$1" gro on >/dev/null
	ip netns exec "$SENDER" ethtool -K "peer$2" tso off tx-udp-segmentation off >/dev/null
}

stop_jobs() {
	local pid

	for pid in $(jobs -p); do
		# One that is stopped dies only once it runs again.
		{ kill "$pid" && kill -CONT "$pid"; } 2>/dev/null || true
	done
	wait
}

remove_links() {
	local namespace

	stop_jobs
	for namespace in "$SENDER" "$RECEIVER"; do
		[[ ! -e /run/netns/$namespace ]] || ip netns delete "$namespace"
	done
}
