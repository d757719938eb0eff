# shellcheck shell=bash
# Sourced by the scripts beside it. It leaves them in the top folder of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Debian's own interpreter, which sees Debian's Python packages.
# shellcheck disable=SC2034
python=/usr/bin/python3
export PYTHONDONTWRITEBYTECODE=1
# ip is there, and an ordinary user's PATH leaves it out.
export PATH=$PATH:/usr/sbin

as_root() {
	if ((EUID == 0)); then
		"$@"
	else
		sudo --preserve-env env PATH="$PATH" "$@"
	fi
}

# Debian sets perf_event_paranoid to 3, which lets only root profile.
with_perf_access() {
	if (($(</proc/sys/kernel/perf_event_paranoid) > 2)); then
		as_root "$@"
	else
		"$@"
	fi
}

# What a build needs, as other distributions name it.
suggest_packages() {
	if command -v dnf >/dev/null; then
		echo "To build: sudo dnf install $(xargs <scripts/packages/dnf)" >&2
	elif command -v pacman >/dev/null; then
		echo "To build: sudo pacman -S --needed $(xargs <scripts/packages/pacman)" >&2
	fi
}

# install_packages LIST...: installs what is missing of these lists in scripts/packages.
# Not every release has a package that is listed as ?NAME, and its tests skip without it.
install_packages() {
	local package missing=() wanted=()

	if ! command -v apt-get >/dev/null; then
		echo "No apt-get here: install the equivalents of scripts/packages/{$*} yourself." >&2
		[[ " $* " != *" libraries "* ]] || suggest_packages
		return
	fi
	while read -r package; do
		dpkg-query -W -f '${Status}\n' "${package#\?}" 2>/dev/null | grep -q 'ok installed' ||
			missing+=("$package")
	done < <(cd scripts/packages && sort -u "$@")
	((${#missing[@]})) || return 0

	as_root apt-get -qq update || echo "Some package sources failed; trying with the others." >&2
	for package in "${missing[@]}"; do
		[[ $package == \?* && -z $(apt-cache madison "${package#\?}") ]] || wanted+=("${package#\?}")
	done
	((${#wanted[@]})) || return 0
	echo "Installing ${wanted[*]}" >&2
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
		install --no-install-recommends "${wanted[@]}" >&2
}

# Installs tests/package.json. Only tests use it, and those skip without it.
install_npm_packages() {
	[[ tests/node_modules -nt tests/package-lock.json ]] && return
	# A Node.js other than Debian's brings its own npm, which conflicts with Debian's.
	command -v npm >/dev/null || install_packages npm
	npm ci --prefix tests --silent --ignore-scripts --no-audit >&2 ||
		echo "npm failed, so the tests that use speedscope will be skipped." >&2
}

# configure FOLDER [MESON_OPTION...]: configures a build folder, and is silent unless that fails.
configure() {
	local folder=$1 again=() output
	shift
	[[ -e $folder/build.ninja ]] && again=(--reconfigure)
	output=$(meson setup "${again[@]}" "$folder" "$@" 2>&1) || {
		echo "$output" >&2
		return 1
	}
}

# Builds the optimised build/cleanperf.
build_cleanperf() {
	configure build
	ninja -C build cleanperf >&2
}

# run_unit_tests FOLDER: also replays the fuzz corpora.
run_unit_tests() {
	ninja --quiet -C "$1" meson-test-prereq
	with_perf_access meson test -C "$1" --no-rebuild --print-errorlogs --timeout-multiplier 10
}

# run_end_to_end_tests FOLDER [PYTEST_ARGUMENT...]
run_end_to_end_tests() {
	local runner=with_perf_access
	# The tests of the kernel's side need root, and skip where sudo would ask for a password.
	sudo --non-interactive true 2>/dev/null && runner=as_root
	"$runner" env CLEANPERF="$1/cleanperf" "$python" -m pytest -q \
		--numprocesses auto --maxprocesses 4 --dist loadfile "${@:2}"
}
