#!/bin/sh
# The whole review of a tree, in a scratch repository: sh examples/review/review.sh
set -eu
example=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
show() { printf '\n$ %s\n' "$*"; "$@"; }

git init -q .
git config user.name example
git config user.email example@example.org
git config commit.gpgsign false
cp "$example/policy.txt" .
for batch in first second faulty; do python3 "$example/applicants.py" $batch > $batch.csv; done

# Fit a tree, prove the policy and commit both.
show treespec fit first.csv --target approved -o tree.yaml
show treespec check tree.yaml --policy policy.txt
show treespec git-setup
git add tree.yaml policy.txt
git commit -qm "Fit the first tree"

# The bank has lowered its income limit. One threshold follows, and git says who is affected.
show treespec update tree.yaml second.csv -o tree.yaml
show git --no-pager diff
show treespec check tree.yaml --policy policy.txt
git commit -qam "Follow the lower income limit"
show git --no-pager log -p -1 --format=%s

# Faulty data teaches the tree to approve minors. Accuracy rises, but the policy catches it.
show treespec update tree.yaml faulty.csv -o tree.yaml
if show treespec check tree.yaml --policy policy.txt; then exit 1; fi
show git checkout tree.yaml
