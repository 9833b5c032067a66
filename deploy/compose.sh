# shellcheck shell=bash
# What the scripts in this folder share. They run in the folder that holds docker-compose.yml.

# How long a new container has to pass its health check, in seconds.
: "${HEALTH_TIMEOUT:=120}"

say() {
    printf '%s %s\n' "$(date +%T)" "$*"
}

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Compose v2 where there is one, and otherwise the older program. COMPOSE names another.
compose() {
    if [[ -n ${COMPOSE:-} ]]; then
        "$COMPOSE" "$@"
    elif docker compose version >/dev/null 2>&1; then
        docker compose "$@"
    else
        docker-compose "$@"
    fi
}

game_servers() {
    compose config --services | grep '^game-' | sort -V
}

# Prints the id of a service's container, running or not, if it has one.
container_of() {
    compose ps --all --quiet "$1" | head -n 1
}

# Fails at once for a container that has exited or restarted.
await_health() {
    local container deadline=$((SECONDS + HEALTH_TIMEOUT))
    container=$(container_of "$1")
    while ((SECONDS < deadline)); do
        case $(docker inspect --format '{{.State.Status}} {{.RestartCount}} {{.State.Health.Status}}' "$container") in
            'running 0 healthy') return 0 ;;
            'running 0 starting') sleep 0.5 ;;
            *) return 1 ;;
        esac
    done
    return 1
}

# Keeps two rollouts or restores from running at once. The lock goes when the script does.
take_lock() {
    mkdir -p .rollouts
    exec 9>.rollouts/lock
    flock --nonblock 9 || fail "another rollout or restore is running"
}
