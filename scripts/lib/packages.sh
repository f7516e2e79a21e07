# shellcheck shell=bash
# The one list of packages, by Debian's names and by what they are needed for.

declare -A PACKAGES=(
	[build]="make gcc libc6-dev clang pkgconf bpftool libbpf-dev libdw-dev libelf-dev libiberty-dev
		libjansson-dev liblzma-dev libncurses-dev libmicrohttpd-dev libyajl-dev zlib1g-dev"
	[programs]="binutils xz-utils"
	[demo]="iproute2 ethtool"
	[bench]="curl linux-perf bpftrace nftables qemu-system-x86 chromium nodejs"
	[soak]="curl jq procps qemu-system-x86"
	[lint]="clang-format clang-tidy shellcheck nodejs npm"
	[test]="libcmocka-dev bats linux-perf iproute2 ethtool nftables iptables libcap2-bin util-linux mount
		procps jq time libdevel-nytprof-perl binutils xz-utils libc6-dbg debuginfod qemu-system-x86
		tmux curl mandoc strace"
	[servers]="nginx haproxy redis-server wrk iperf3 conntrack"
	[readers]="chromium nodejs golang-go golang-github-google-pprof-dev prometheus"
	[arm64]="gcc-aarch64-linux-gnu libc6-dev-arm64-cross mmdebstrap qemu-system-arm"
	[kernel]="bc bison flex dwarves libssl-dev python3 xz-utils"
	[intel]="bochs bochs-term bochsbios vgabios isolinux syslinux-common xorriso"
	[libvirt]="libvirt-daemon libvirt-daemon-driver-qemu libvirt-clients"
	[packages]="dpkg-dev lintian mmdebstrap git libbz2-dev libzstd-dev runc umoci yq"
	[lab]="qemu-system-x86 systemd curl busybox-static cpio kmod xz-utils zstd iproute2 jq
		debian-archive-keyring libxdp1 libunbound8 libnuma1 wireguard-tools"
)

# Ubuntu ships bpftool and perf with each kernel's tools, and configures no Debian mirror. Its
# Chromium is a snap, which cannot read the tests' files.
declare -A UBUNTU_PACKAGES=(
	[bpftool]="linux-tools-common linux-tools-generic"
	[linux-perf]="linux-tools-common linux-tools-generic"
	[chromium]=""
	[debian-archive-keyring]="debian-archive-keyring debootstrap"
)

is_like() {
	grep -Eqs "^ID(_LIKE)?=.*\b$1\b" /etc/os-release
}

package_names() {
	local need name

	for need; do
		for name in ${PACKAGES[$need]}; do
			if is_like ubuntu; then
				name=${UBUNTU_PACKAGES[$name]-$name}
			fi
			[[ -z $name ]] || tr ' ' '\n' <<<"$name"
		done
	done | sort -u
}

# Includes what a package provides: NodeSource's nodejs has npm in it, and conflicts with Debian's.
installed_packages() {
	dpkg-query -W -f '${db:Status-Status} ${Package}, ${Provides}\n' | sed -n 's/^installed //p' |
		tr , '\n' | awk 'NF { print $1 }' | sort -u
}

# Ubuntu's wrappers in /usr refuse to run without the running kernel's tools, but any version does.
use_ubuntu_tools() {
	local tools=(/usr/lib/linux-tools/*/bpftool)

	if [[ -x ${tools[-1]} ]] && ! bpftool version &>/dev/null; then
		PATH=${tools[-1]%/*}:$PATH
	fi
}

# install_packages NEED...
install_packages() {
	local missing name

	if ! is_like debian; then
		say "install your distribution's equivalents of: $(package_names "$@" | xargs)"
		return
	fi
	mapfile -t missing < <(comm -23 <(package_names "$@") <(installed_packages))
	if ((${#missing[@]})); then
		say "installing ${missing[*]}"
		# One unreachable third-party source fails the update, but not the install.
		apt-get -qq update >&2 || true
		DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends \
			"${missing[@]}" </dev/null >/dev/null || die "cannot install the packages"
		# Debian starts these at once, and the tests run their own.
		for name in prometheus nginx haproxy redis-server; do
			if [[ " ${missing[*]} " == *" $name "* && -d /run/systemd/system ]]; then
				systemctl -q disable --now "$name.service"
			fi
		done
	fi
	use_ubuntu_tools
}
