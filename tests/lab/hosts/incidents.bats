#!/usr/bin/env bats
# Drops and hard interrupts, which differ from kernel to kernel.

load ../lab

udp_counter() {
	inside "$RX" nstat -asz "$1" | awk 'NR > 1 { print $2 }'
}

@test "drops by nftables, a closed port and a full socket come out exactly" {
	local -x PORT=7
	add_network
	inside "$RX" nft -f - <<-END
		table ip filter {
			chain input {
				type filter hook input priority 0
				udp dport 7 drop
			}
		}
	END
	start_trace --iface eth4 -m drops
	send_packets "$TX" 0 10.0.1.2 300
	PORT=8
	send_packets "$TX" 0 10.0.1.2 200
	PORT=9
	start_sink "$RX" 1 --rcvbuf 4096
	kill -s STOP "$!"
	send_packets "$TX" 0 10.0.1.2 400
	kill -s CONT "$!"
	stop_trace

	assert "$(roots)" = eth4
	assert "$(samples "^eth4;net_rx_action;.*;$(dropped_for NETFILTER_DROP)")" -eq 300
	assert "$(samples "^eth4;net_rx_action;.*;$(dropped_for NO_SOCKET)")" -eq 200
	assert "$(udp_counter UdpRcvbufErrors)" -gt 300
	assert "$(samples "$(dropped_for SOCKET_RCVBUFF)")" -eq "$(udp_counter UdpRcvbufErrors)"
	refute_grep "$HOOK_FRAMES" "$OUT"
}

@test "a virtio NIC shows its hard interrupts' time, and not the disk's" {
	local nic
	start_trace --iface eth0 -m irq,polls,wait -o "$BATS_TEST_TMPDIR/nic.json" -o -
	busybox ping -q -A -c 300 10.76.0.1
	stop_trace
	nic=$(samples '^eth0;\[hardirq];vring_interrupt$')
	assert "$nic" -gt 0
	assert "$nic" -eq "$(samples .)"
	trace report "$BATS_TEST_TMPDIR/nic.json"
	assert_grep '^  eth0 +vring_interrupt .* ns/packet$' "$OUT"

	trace --iface eth0 -m irq -- guestload read 3000 /dev/vda
	assert $((10 * $(samples .))) -lt "$nic"
}
