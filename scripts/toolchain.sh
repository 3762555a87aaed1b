# shellcheck shell=bash
# Installs environment.yml into .toolchain/env and puts it on PATH. Sourced by ./dev.

micromamba_version=2.3.2-0
micromamba_releases=${ERNE_MICROMAMBA_RELEASES:-https://github.com/mamba-org/micromamba-releases/releases/download}

step() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'dev: %s\n' "$*" >&2
  exit 1
}

download() {
  if command -v curl >/dev/null; then
    curl --fail --location --progress-bar --retry 3 --output "$2" "$1"
  elif command -v wget >/dev/null; then
    wget --quiet --output-document "$2" "$1"
  else
    die "install curl or wget, or put micromamba, mamba or conda on PATH"
  fi
}

# Fetches the pinned release to $1, which appears only once it matches the checksum published with it.
fetch_micromamba() {
  local target=$1 url expected actual
  [[ $(uname -sm) == "Linux x86_64" ]] || die "Erne builds on Linux x86_64, and this is $(uname -sm)"
  url=$micromamba_releases/$micromamba_version/micromamba-linux-64
  step "Fetching micromamba $micromamba_version"
  download "$url" "$target.part" || die "cannot fetch $url; put micromamba, mamba or conda on PATH instead"
  download "$url.sha256" "$target.sha256" || die "cannot fetch $url.sha256"
  expected=$(cut -c1-64 "$target.sha256")
  actual=$(sha256sum "$target.part" | cut -c1-64)
  [[ $expected == "$actual" ]] || die "$url has checksum $actual and not $expected; try again"
  chmod +x "$target.part"
  mv "$target.part" "$target"
}

install_environment() {
  local home=$1 file=$2 prefix=$3 installer
  installer=$(command -v micromamba || command -v mamba || command -v conda || true)
  if [[ -z $installer ]]; then
    installer=$home/micromamba
    [[ -x $installer ]] || fetch_micromamba "$installer"
    export MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$home/packages}
  fi
  step "Installing ${file##*/} with ${installer##*/} (once)"
  rm -rf "$prefix"
  if [[ ${installer##*/} == micromamba ]]; then
    "$installer" create --yes --prefix "$prefix" --file "$file" "${@:4}" >&2
  else
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$installer" env create --prefix "$prefix" --file "$file" >&2
  fi
}

use_toolchain() {
  local checkout=$1 home=$1/.toolchain wanted
  [[ $checkout != *[[:space:]]* ]] ||
    die "conda-forge's compiler cannot link from a path with a space, as in '$checkout'; move the checkout"
  mkdir -p "$home"
  # An environment holds its own path, so it is also made again after the checkout has moved.
  wanted=$({ echo "$checkout"; cat "$checkout/environment.yml"; } | sha256sum)
  if [[ ! -f $home/installed || $(<"$home/installed") != "$wanted" ]]; then
    rm -rf "$home/installed" "$checkout"/build/*/build.ninja "$checkout"/build/*/CMakeCache.txt
    install_environment "$home" "$checkout/environment.yml" "$home/env"
    echo "$wanted" >"$home/installed"
  fi
  export PATH=$home/env/bin:$PATH
  export CXX=$home/env/bin/x86_64-conda-linux-gnu-g++
  export CMAKE_PREFIX_PATH=$home/env
  export CCACHE_BASEDIR=$checkout
  export CCACHE_DEPEND=1
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
}

# Runs the Maven of the environment $1.
maven_of() {
  local servers=$1
  # This JDK has certificates of its own, which lack those that the machine's administrator has added.
  local trusted=/etc/ssl/certs/java/cacerts
  [[ -f $trusted ]] || trusted=$servers/lib/jvm/lib/security/cacerts
  JAVA_HOME=$servers/lib/jvm MAVEN_OPTS="-Djavax.net.ssl.trustStore=$trusted ${MAVEN_OPTS:-}" \
    "$servers/bin/mvn" --batch-mode --quiet "${@:2}" >&2
}

# Copies the jars of campaign/$2/pom.xml to the servers' environment.
fetch_jars() {
  local checkout=$1 name=$2
  step "Fetching ${name^} (once)"
  maven_of "$checkout/.toolchain/servers" --file "$checkout/campaign/$name/pom.xml" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
    "-DoutputDirectory=$checkout/.toolchain/servers/$name" || die "cannot fetch ${name^}"
}

use_servers() {
  local checkout=$1 home=$1/.toolchain wanted
  wanted=$({ echo "$checkout"; cat "$checkout/servers.yml" "$checkout"/campaign/{kafka,hadoop,openlineage}/pom.xml; } | sha256sum)
  if [[ ! -f $home/servers-installed || $(<"$home/servers-installed") != "$wanted" ]]; then
    rm -f "$home/servers-installed"
    install_environment "$home" "$checkout/servers.yml" "$home/servers"
    fetch_jars "$checkout" kafka
    fetch_jars "$checkout" hadoop
    fetch_jars "$checkout" openlineage
    echo "$wanted" >"$home/servers-installed"
  fi
  export ERNE_SERVERS=$home/servers/bin
}

# Flink and Spark, for tests and benchmarks. Only their scripts and jars are used, so none of their Python comes along.
use_clusters() {
  local checkout=$1 home=$1/.toolchain wanted file
  wanted=$({ echo "$checkout"; cat "$checkout"/campaign/clusters/*.yml; } | sha256sum)
  if [[ ! -f $home/clusters-installed || $(<"$home/clusters-installed") != "$wanted" ]]; then
    rm -f "$home/clusters-installed"
    for file in "$checkout"/campaign/clusters/*.yml; do
      install_environment "$home" "$file" "$home/clusters/$(basename "$file" .yml)" --no-deps
    done
    echo "$wanted" >"$home/clusters-installed"
  fi
  export ERNE_CLUSTERS=$home/clusters
}

# Node.js has an environment of its own, so that a new version of it rebuilds no C++.
use_node() {
  local checkout=$1 home=$1/.toolchain wanted
  wanted=$({ echo "$checkout"; cat "$checkout/console/environment.yml"; } | sha256sum)
  if [[ ! -f $home/node-installed || $(<"$home/node-installed") != "$wanted" ]]; then
    rm -f "$home/node-installed"
    install_environment "$home" "$checkout/console/environment.yml" "$home/node"
    echo "$wanted" >"$home/node-installed"
  fi
  mkdir -p "$home/node-bin"
  ln -sf ../node/bin/node ../node/bin/npm "$home/node-bin"
  export PATH=$home/node-bin:$PATH
  local installed=$checkout/console/node_modules/.installed
  cmp -s "$checkout/console/package-lock.json" "$installed" && return
  step "Installing the console's libraries (once)"
  (cd "$checkout/console" && npm ci --ignore-scripts --no-audit --no-fund >&2) || die "cannot install the console's libraries"
  cp "$checkout/console/package-lock.json" "$installed"
}
