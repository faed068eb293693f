# Shared by the scripts beside it.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" </dev/null 2>&1) && return
  echo "$output" >&2
  return 1
}

# The Debian packages that the files in scripts/packages/NAME list, for each NAME.
listed_packages() {
  local name
  for name; do sed 's/#.*//' "$root/scripts/packages/$name"/*.txt; done
}

# Installs those of them that are missing. A|B is A where the distribution has it, and otherwise B.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    return # another distribution: CMake names what it lacks
  fi
  local index package installed missing=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n')
  for package in $(listed_packages "$@" | sort -u); do
    [[ $'\n'$installed$'\n' == *$'\n'"installed ${package%|*}"$'\n'* ||
      $'\n'$installed$'\n' == *$'\n'"installed ${package#*|}"$'\n'* ]] || missing+=("$package")
  done
  if ((${#missing[@]} > 0)); then
    echo "Installing ${missing[*]}" >&2
    # One unreachable source need not stop the installation, which fails by itself if it must.
    quietly as_root apt-get -qq update || true
    for index in "${!missing[@]}"; do
      package=${missing[index]}
      if [[ $package == *'|'* ]] && apt-cache show "${package%|*}" 2>/dev/null | grep '^Version:' >/dev/null; then
        missing[index]=${package%|*}
      else
        missing[index]=${package#*|}
      fi
    done
    quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install -y \
      --no-install-recommends "${missing[@]}"
  fi
}

# in_build NAME COMMAND...: one at a time in build/NAME, and silent unless it fails.
in_build() {
  mkdir -p "$root/build/$1"
  quietly flock "$root/build/$1/lock" "${@:2}"
}

# configure NAME [CMAKE_OPTION]...
configure() {
  [[ ! -f $root/build/$1/build.ninja ]] || return 0
  echo "Building in build/$1" >&2
  in_build "$1" cmake -S "$root" -B "$root/build/$1" -G Ninja "${@:2}"
}

# make_targets NAME [NINJA_ARGUMENT]...
make_targets() {
  in_build "$1" ninja -C "$root/build/$1" "${@:2}"
}

# build NAME [CMAKE_OPTION]...: brings build/NAME up to date.
build() {
  configure "$@" && make_targets "$1"
}

# Also removes what a test made unwritable.
remove_tree() {
  chmod -R u+rwX "$1" 2>/dev/null || true
  rm -rf "$1"
}

# Adds up the lines `N passed, N failed[, N skipped]` of its input, and fails if any failed or none
# passed.
total() {
  awk '/^[0-9]+ passed, [0-9]+ failed/ { passed += $1; failed += $3; skipped += $5 }
    END {
      printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
      exit failed > 0 || passed == 0
    }'
}

# counts_of STATUS LOG: the log's last counts. A bad status, or no counts, is at least one failure.
counts_of() {
  awk -v status="$1" '/^[0-9]+ passed, [0-9]+ failed/ { passed = $1; failed = $3; skipped = $5 }
    END {
      if (!failed && (status || passed + skipped == 0)) failed = 1
      printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
    }' "$2"
}
