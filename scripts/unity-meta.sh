# shellcheck shell=bash
# Writes a package's .meta files. Unity ignores a file that has none, and cannot add one to a package from an archive.

# Scenes refer to a script by this id, so it follows from the path and is the same in every version.
unity_guid() {
    printf 'com.tickwire.client/%s' "$1" | git hash-object --stdin | cut -c1-32
}

# Prints one entry of a plugin's platforms: its key, whether it is enabled, and then its settings.
unity_platform() {
    printf '  - first:\n      %s\n    second:\n      enabled: %s\n      settings:' "$1" "$2"
    shift 2
    if (($#)); then printf '\n        %s' "$@"; else printf ' {}'; fi
    echo
}

unity_desktop_platforms() {
    unity_platform "Editor: Editor" 1 "CPU: $3" "DefaultValueInitialized: true" "OS: $1"
    unity_platform "Standalone: $2" 1 "CPU: $3"
}

unity_plugin_importer() {
    printf 'PluginImporter:\n  serializedVersion: 2\n  platformData:\n'
    unity_platform "Any: " 0
    case $1 in
        linux) unity_desktop_platforms Linux Linux64 x86_64 ;;
        windows) unity_desktop_platforms Windows Win64 x86_64 ;;
        macos) unity_desktop_platforms OSX OSXUniversal AnyCPU ;;
        android) unity_platform "Android: Android" 1 "CPU: ARM64" ;;
        ios) unity_platform "iPhone: iOS" 1 "CPU: ARM64" "FrameworkDependencies: Security;" ;;
    esac
}

# Unity does not import a folder whose name ends with a tilde.
write_unity_metas() (
    cd "$1" || exit
    paths=$(find . -mindepth 1 -name '*~' -prune -o -print | cut -c3-)
    while IFS= read -r path; do
        {
            printf 'fileFormatVersion: 2\nguid: %s\n' "$(unity_guid "$path")"
            if [[ -d $path ]]; then
                echo "folderAsset: yes"
            elif [[ $path == Plugins/* ]]; then
                unity_plugin_importer "$(basename "$(dirname "$path")")"
            fi
        } >"$path.meta"
    done <<<"$paths"
)
