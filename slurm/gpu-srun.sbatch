#!/usr/bin/env bash
# A race on GPU nodes. Each task is a worker with a GPU, so keep the two counts equal.
# usage: sbatch gpu-srun.sbatch STUDY [options of qrace run]
#
# Yours to change:
##SBATCH --account=
##SBATCH --partition=
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=2
#SBATCH --gpus-per-node=2
#SBATCH --cpus-per-task=2
#SBATCH --time=04:00:00
#
#SBATCH --job-name=qrace
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@10

if ! type -P qrace-job >/dev/null; then
  [[ -x dev ]] && QRACE_NO_BUILD=1 exec ./dev exec bash "$0" "$@"
  echo "Put qrace on PATH, or submit from the root of its checkout." >&2 && exit 2
fi
exec qrace-job srun cuda "$@"
