#!/bin/sh
# usage: scores-2.sh LEVEL SEED
sleep "${PAUSE:-0}"
echo "{\"loss\": $1.0$2, \"val/level\": $1}"
