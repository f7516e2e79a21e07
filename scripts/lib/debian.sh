# shellcheck shell=bash
# Fetches what the lab needs from Debian, and unpacks it into a cache. None of it is installed.

LAB_CACHE=$(realpath -m "${LAB_CACHE:-/var/cache/nettrace-lab}")

# Prints the address of the archive with this label in the machine's apt configuration.
configured_mirror() {
	# shellcheck disable=SC2016 # apt expands it.
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n '1s,/*$,,p'
}

debian_sources() {
	local suite=$1 options='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
	local mirror security

	mirror=${LAB_MIRROR:-$(configured_mirror Debian)}
	if [[ -z $mirror && -f /usr/sbin/debootstrap ]]; then
		mirror=$(sed -n 's/^DEF_MIRROR="\(.*\)"$/\1/p' /usr/sbin/debootstrap)
	fi
	[[ $mirror ]] || die "apt knows no Debian mirror: name one in LAB_MIRROR"
	security=$(configured_mirror Debian-Security)

	echo "deb $options $mirror $suite main"
	# Debian 12's newer kernels appear only here, and a minimal root does not list it.
	[[ $suite != bookworm ]] || echo "deb $options ${security:-$mirror-security} $suite-security main"
}

# open_archive SUITE ARCH: sets APT to the options for an apt whose state is in this directory.
open_archive() {
	APT=(-o "Dir::State=$PWD" -o "Dir::State::status=/dev/null" -o "Dir::Cache=$PWD"
		-o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
		-o "APT::Architecture=$2" -o "APT::Architectures=$2"
		-o Acquire::Languages=none -o Acquire::Retries=3 -o APT::Sandbox::User=root)
	mkdir -p lists/partial
	debian_sources "$1" >sources.list
	apt-get "${APT[@]}" -qq update
}

# cached NAME COMMAND...: unless $LAB_CACHE/NAME exists, COMMAND makes it, as ./result.
cached() (
	local name=$1
	shift

	set -e
	mkdir -p "$LAB_CACHE"
	exec {lock}>"$LAB_CACHE/$name.lock"
	flock "$lock"
	[[ ! -d $LAB_CACHE/$name ]] || return 0

	say "fetching $name from Debian into $LAB_CACHE"
	scratch=$(mktemp -d "$LAB_CACHE/partial.XXXXXX")
	trap 'rm -rf --one-file-system "$scratch"' EXIT
	chmod 755 "$scratch"
	cd "$scratch"
	"$@" >&2
	mv result "$LAB_CACHE/$name"
)

# make_root SUITE: a minimal system of this machine's kind.
make_root() {
	debian_sources "$1" | mmdebstrap --quiet --variant=apt "$1" result -
}

# make_foreign_root SUITE ARCH PACKAGE...: only unpacked, since its programs cannot run here.
make_foreign_root() {
	local link

	debian_sources "$1" |
		mmdebstrap --quiet --variant=extract --arch="$2" --include="${*:3}" "$1" result -
	cp result/usr/share/base-passwd/passwd.master result/etc/passwd
	cp result/usr/share/base-passwd/group.master result/etc/group
	ln -s mawk result/usr/bin/awk
	# The cross-linker would follow an absolute link out of the root.
	find result/usr/lib -type l -lname '/*' | while read -r link; do
		ln -sfr "result$(readlink "$link")" "$link"
	done
}

# unpack_package SUITE PACKAGE: without installing it, which could start a service.
unpack_package() {
	open_archive "$1" "$(dpkg --print-architecture)"
	apt-get "${APT[@]}" -qq download "$2"
	dpkg-deb -x ./*.deb result
}

# find_emulator PROGRAM PACKAGE: prints its path. Debian 12's own QEMU can go on running a
# breakpoint that one CPU has patched out, which kills the lab, so its backport is used.
find_emulator() {
	if ! grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then
		echo "$1"
		return
	fi
	cached "$2" unpack_package bookworm-backports "$2"
	echo "$LAB_CACHE/$2/usr/bin/$1"
}
