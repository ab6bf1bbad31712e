#!/usr/bin/env bash
# Runs N job files as the tasks of an array, each of which resumes by itself. See docs/cluster.md.
#   sbatch --array=1-N [OPTION...] slurm/array.sbatch JOB.ini... [FLAG...]
#SBATCH --job-name=harrow
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=1:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

# Slurm runs a copy of this file, so $0 does not lead to its neighbours.
submitted=$(squeue --noheader --jobs="${SLURM_JOB_ID:?submit this script with sbatch}" --format=%o | head -n 1)
submitted=${submitted%" $*"} # some versions append the arguments
for folder in ${HARROW_ROOT:+"$HARROW_ROOT/slurm"} "${submitted%/*}" "$SLURM_SUBMIT_DIR/slurm"; do
  # shellcheck source=slurm/harrow-job.sh
  [[ -f $folder/harrow-job.sh ]] && source "$folder/harrow-job.sh" && harrow_run_array "$@"
done
echo "harrow: cannot find slurm/harrow-job.sh; export HARROW_ROOT as Harrow's folder before sbatch" >&2
exit 2
