#!/usr/bin/env bats
# A node with an uplink, VXLAN, a bridge, 12 pods and 2,000 NAT services. One pod gets short
# connections through the last service, and another a stream of UDP through the first.

load ../lib/common
load ../lib/causes
load ../lib/hops

setup() {
	local pod
	add_overlay
	for pod in {10..21}; do
		add_pod "POD$pod" "$pod"
	done
	name_pod "$POD10" web-1
	name_pod "$POD11" logs-1
	spawn ip netns exec "$POD10" taskset -c 1 tcpload serve "$PORT" --seconds "$LIFETIME"
	start_sink "$POD11" 1
	inside "$RX" nft -f - <<-END
		table ip nat {
			chain services {
				ip daddr 10.96.0.2 udp dport $PORT dnat to 10.0.7.11
				$(seq -f 'ip daddr 10.96.0.1 tcp dport %g dnat to 10.0.7.10' $((PORT - 1998)) "$PORT")
			}
			chain prerouting {
				type nat hook prerouting priority dstnat
				ip daddr 10.96.0.0/16 jump services
			}
			chain postrouting {
				type nat hook postrouting priority srcnat
				masquerade
			}
		}
	END
	inside "$RX" sysctl -qw net.ipv4.ip_forward=1 net.ipv4.conf.{all,br0}.send_redirects=0
	ip -n "$TX" route add 10.96.0.0/16 via 10.0.7.254
	ip -n "$RX" neighbour add 10.0.7.100 dev br0 lladdr "$(net_read "$TX" inner4/address)"
	bridge -n "$RX" fdb add 00:00:00:00:00:00 dev vxlan0 dst 10.0.1.1
	bridge -n "$RX" fdb replace "$(net_read "$TX" inner4/address)" dev vxlan0 master static
}

load_web() {
	inside "$TX" taskset -c 0 tcpload requests 10.96.0.1 "$PORT" --count 500 --seconds "$LIFETIME" >/dev/null
}

load_both() {
	load_web 3>&- &
	send_packets "$TX" 0 10.96.0.2 4000 --rate 100000
	wait $!
}

# A packet is received on top of its sender, whose name tells which pod the work truly is for.
@test "Node: each of two pods has the work of its own load, and the report names the dear pod" {
	local work='(;[^;[]+)+$'
	start_trace --iface eth4 --by comm,container -F "$HZ" -o - -o "$RECORDING"
	use_load load_both
	expect_share 90 ';\[container:(web|logs)-1];' "^eth4;[^;]*;[^;]*$work"
	expect_share 99 'container:web-1' '^eth4;\[comm:tcpload];\[container:(web|logs)-1]'
	expect_share 99 'container:logs-1' '^eth4;\[comm:udpload];\[container:(web|logs)-1]'
	# Which load costs more depends on the machine, so the first goes on until it has twice the other's.
	use_load load_web
	gather $((2 * $(samples '^eth4;\[comm:udpload]' "$OUT.peek"))) '^eth4;\[comm:tcpload]'
	stop_trace
	report_at 0.5 --by container
	assert_finding '.*web-1'
}
