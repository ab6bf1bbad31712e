#!/usr/bin/env bash
# One part of a sweep. `harrow sweep --slurm` submits this, with this folder, the number of parts, and its own
# arguments. See docs/cluster.md.
#SBATCH --job-name=harrow
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=1:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

# shellcheck source=slurm/harrow-job.sh
source "${1:?submit this script with harrow sweep --slurm}/harrow-job.sh" && harrow_run_part "${@:2}"
