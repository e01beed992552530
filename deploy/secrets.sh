#!/bin/sh
# Adds to .env, or to the file named, each secret that it lacks. Those that are there stay as they are.
set -eu
umask 077
file=${1:-.env}
touch "$file"

value() {
    sed -n "s/^$1=//p" "$file" | tr -d '\r' | tail -n 1
}

put() {
    { grep -v "^$1=" "$file" || true; echo "$1=$2"; } > "$file.new"
    mv "$file.new" "$file"
}

for name in ADMIN_KEY POSTGRES_PASSWORD REDIS_PASSWORD S3_ACCESS_KEY S3_SECRET_KEY; do
    if [ -z "$(value "$name")" ]; then
        put "$name" "$(od -A n -N 20 -t x1 /dev/urandom | tr -d ' \n')"
    fi
done

# For the self-contained Kubernetes overlay.
put DATABASE_URL "postgresql://sightword:$(value POSTGRES_PASSWORD)@postgres:5432/sightword"
put BROKER_URL "redis://:$(value REDIS_PASSWORD)@redis:6379/0"

echo "The secrets are in $file. ADMIN_KEY is your first API key." >&2
