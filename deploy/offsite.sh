#!/bin/sh
# Copies the server's snapshots to RECALL_OFFSITE, an rclone remote such as offsite:my-bucket/recall.
# It never deletes or overwrites anything there, so a lost or damaged backup folder cannot spread to the copy.
set -eu

remote=${RECALL_OFFSITE:?set it to an rclone remote, such as offsite:my-bucket/recall}
cd "${RECALL_BACKUP_DIR:-$(dirname "${RECALL_DB_PATH:?set it or RECALL_BACKUP_DIR}")/backups}"

# A snapshot gets such a name only once it is whole and checked. One that appears meanwhile waits for the next run.
list=$(mktemp)
trap 'rm -f "$list" "$list.new"' EXIT
find . -type f -name 'recall-*.db' | cut -c3- >"$list"
if [ ! -s "$list" ]; then
  echo "there is no snapshot in $PWD; check RECALL_BACKUP_DIR" >&2
  exit 1
fi

rclone copy --immutable --files-from-raw "$list" . "$remote"

# Not every remote keeps checksums, so each snapshot is read back, once.
touch .offsite-checked
grep -vxFf .offsite-checked "$list" >"$list.new" || true
if [ -s "$list.new" ]; then rclone check --download --one-way --files-from-raw "$list.new" . "$remote"; fi
cp "$list" .offsite-checked

date -u +%Y-%m-%dT%H:%M:%SZ >.last-offbox.partial
mv .last-offbox.partial .last-offbox
