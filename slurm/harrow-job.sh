# shellcheck shell=bash
# Runs harrow in a Slurm job so that it survives the job's end. Sourced by the sbatch scripts beside it.

harrow_srun_options=()

harrow_say() {
  printf 'harrow: %s\n' "$*" >&2
}

harrow_refuse() {
  harrow_say "$@"
  exit 2
}

# Prints this job's id. One task of an array shares its plain id with the whole array, so tasks use JOB_INDEX.
harrow_job_id() {
  echo "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
}

# Prints one of squeue's fields for this job, times as epoch seconds. A busy controller gets three tries.
harrow_job_field() {
  local pause
  for pause in 0 2 5; do
    sleep "$pause"
    SLURM_TIME_FORMAT=%s squeue --noheader --states=all --jobs="$(harrow_job_id)" --Format="$1:" && return
  done
}

# Prints a job file's name without its folder and extension.
harrow_job_name() {
  local name=${1##*/}
  printf '%s' "${name%.*}"
}

# Splits the user's flags into harrow_out (empty without --out) and the array harrow_flags.
harrow_read_flags() {
  harrow_out='' harrow_flags=()
  while (($#)); do
    case $1 in
      --out | --out=) [[ $1 == --out && -n ${2-} ]] || harrow_refuse "--out needs a folder"
        harrow_out=$2
        shift ;;
      --out=*) harrow_out=${1#--out=} ;;
      --resume) ;; # always given
      *) harrow_flags+=("$1") ;;
    esac
    shift
  done
}

# Succeeds if another attempt can help, given srun's exit status and the arguments of a harrow command that
# prints a line for each run, which starts with its state.
harrow_is_unfinished() {
  local states
  case $1 in
    0 | 2) return 1 ;;
    1) # either --fail-on-violation, or a failure of srun or MPI
      states=$(harrow "${@:2}" 2>/dev/null) && grep -qE '^(new|running|stopped|failed|dead)\b' <<<"$states" ;;
    *) return 0 ;;
  esac
}

# Puts this job back in the queue, unless Slurm is already ending it or it has used up its restarts.
harrow_requeue() {
  local mend=$1 most=$2 restarts=${SLURM_RESTART_COUNT:-0}
  # `scontrol requeue` would also bring a cancelled job back.
  if [[ $(harrow_job_field State) != RUNNING && $(harrow_job_field Reason) != TimeLimit ]]; then
    harrow_say "Slurm is ending this job; unless Slurm requeues it, $mend"
  elif ((restarts >= most)) && [[ $(harrow_job_field PreemptTime) != [1-9]* ]]; then
    harrow_say "the run is unfinished, and the job has reached HARROW_MAX_RESTARTS=$most; $mend"
  else
    harrow_say "the run is unfinished; requeueing the job"
    scontrol requeue "$(harrow_job_id)" || harrow_say "Slurm refused to requeue the job; $mend"
  fi
}

# Copies harrow's messages to the log. Fails if one says that the job lacks something that no requeue supplies.
harrow_relay() (
  trap '' TERM INT USR1 # the ranks still write while they save
  local line lacking=0
  while IFS= read -r line || [[ -n $line ]]; do
    printf '%s\n' "$line" >&2
    case $line in
      *'--device cuda: no GPU: '* | *'--engine torch: the LibTorch module '*) lacking=1 ;;
    esac
  done
  exit "$lacking"
)

# Runs harrow once with the array harrow_command, and exits with its status. $1 says where the results go, $2
# how to carry on by hand, and the rest are the arguments for harrow_is_unfinished.
harrow_attempt() {
  local place=$1 mend=$2 most=${HARROW_MAX_RESTARTS:-20} end status lacking
  [[ $most =~ ^(0|[1-9][0-9]*)$ ]] || harrow_refuse "HARROW_MAX_RESTARTS is ${most@Q}; give a whole number"
  command -v harrow >/dev/null || harrow_refuse "harrow is not on PATH; activate its environment, or \`source scripts/env\`, before sbatch"

  # Slurm 22.05 neither tells a job when it ends, nor hands sbatch's --cpus-per-task on to srun.
  if [[ -z ${SLURM_JOB_END_TIME-} ]]; then
    end=$(harrow_job_field EndTime)
    [[ ! $end =~ ^[0-9]+$ ]] || export SLURM_JOB_END_TIME=$end
  fi
  [[ -z ${SLURM_CPUS_PER_TASK-} ]] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
  # Slurm 22.05's default barrier does not wait for other nodes, so Open MPI may crash as it starts.
  export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}

  # Slurm signals the ranks itself. This shell must outlive them, or they are killed while they save.
  trap : TERM INT USR1
  harrow_say "job $(harrow_job_id), restart ${SLURM_RESTART_COUNT:-0}, on $SLURM_JOB_NODELIST, in $place"
  { srun --mpi=pmix -K1 "${harrow_srun_options[@]}" harrow "${harrow_command[@]}" 2>&1 >&3 3>&- | harrow_relay; } 3>&1
  status=${PIPESTATUS[0]} lacking=${PIPESTATUS[1]}
  # A sweep that stopped early (75) may have other runs that lack nothing.
  if ((lacking == 1 && status != 0 && status != 75)); then
    harrow_say "a requeue would not mend this; once it is mended, $mend"
    exit 3
  fi
  if harrow_is_unfinished "$status" "${@:3}"; then
    harrow_say "srun ended with status $status"
    harrow_requeue "$mend" "$most"
  fi
  exit "$status"
}

# Makes one attempt at a job file in a run folder, with harrow_flags.
harrow_attempt_job() {
  local job=$1 out=$2
  [[ -e $job ]] || harrow_refuse "$job: no such job file; paths are relative to $PWD"
  [[ $out != -* ]] || out=./$out
  harrow_command=(run --job="$job" --out="$out" --resume "${harrow_flags[@]}")
  harrow_attempt "$out" "submit it again with --out ${out@Q} to carry on" status "$out"
}

# harrow_run_part PARTS ARGUMENT...: task N runs the Nth part of `harrow sweep ARGUMENT...`.
harrow_run_part() {
  local part=$SLURM_ARRAY_TASK_ID/$1
  harrow_command=(sweep --part="$part" "${@:2}")
  harrow_attempt "part $part of the sweep" "submit the sweep again to carry on" sweep --list "${harrow_command[@]:1}"
}

# harrow_run_job JOB.ini [FLAG...]: runs in runs/NAME-JOBID, or in --out.
harrow_run_job() {
  [[ ${1:---} != --* ]] || harrow_refuse "no job file; usage: sbatch [OPTION...] SCRIPT JOB.ini [FLAG...]"
  harrow_read_flags "${@:2}"
  harrow_attempt_job "$1" "${harrow_out:-runs/$(harrow_job_name "$1")-$(harrow_job_id)}"
}

# Sets harrow_srun_options to one task for each GPU that the job asked for.
harrow_match_tasks_to_gpus() {
  local requests request gpus=0 held=${SLURM_GPUS_ON_NODE-} tasks
  IFS=, read -ra requests <<<"${SLURM_GPUS_PER_NODE-}" # each is [TYPE:]COUNT
  for request in "${requests[@]}"; do
    [[ ! $request =~ (^|:)([0-9]+)$ ]] || gpus=$((gpus + 10#${BASH_REMATCH[2]}))
  done
  ((gpus > 0)) || harrow_refuse "the job asks for no GPU on each node; give sbatch --gpus-per-node=N"
  # srun goes by --gpus-per-node, even where --gres or --exclusive has given the job another number.
  ((${held:-gpus} >= gpus)) ||
    harrow_refuse "the job holds $held of the $gpus GPUs of --gpus-per-node; give sbatch --gpus-per-node=$held, not --gres"
  ((${held:-gpus} == gpus)) || harrow_say "using $gpus of this node's $held GPUs; --gpus-per-node=$held uses them all"
  tasks=$((gpus * SLURM_JOB_NUM_NODES))
  ((${SLURM_NTASKS:-tasks} == tasks)) ||
    harrow_refuse "the job's $SLURM_NTASKS tasks do not match its $tasks GPUs; give sbatch only --nodes and --gpus-per-node"
  unset SLURM_NTASKS_PER_GPU # srun refuses it beside --ntasks-per-node
  harrow_srun_options=(--ntasks="$tasks" --ntasks-per-node="$gpus")
}

# harrow_run_on_gpus JOB.ini [FLAG...]: as harrow_run_job, with a rank for each GPU and never on CPUs instead.
harrow_run_on_gpus() {
  local word previous=
  for word; do
    [[ $previous != --device ]] || word=--device=$word
    [[ $word != --device=* || $word == --device=cuda ]] ||
      harrow_refuse "$word: this script runs only on GPUs; leave the flag out, or submit many-nodes.sbatch"
    previous=$word
  done
  harrow_match_tasks_to_gpus
  harrow_run_job "${1-}" --device=cuda "${@:2}"
}

# harrow_run_array JOB.ini... [FLAG...]: task N runs the Nth file in N-NAME, under runs/array-JOBID or --out.
harrow_run_array() {
  local files=() index=${SLURM_ARRAY_TASK_ID:-0} job
  while [[ ${1:---} != --* ]]; do
    files+=("$1")
    shift
  done
  ((${#files[@]})) || harrow_refuse "no job file; usage: sbatch --array=1-N SCRIPT JOB.ini... [FLAG...]"
  ((index >= 1 && index <= ${#files[@]})) ||
    harrow_refuse "each array index names a job file, counting from 1; use \`sbatch --array=1-${#files[@]}\`"
  job=${files[index - 1]}
  harrow_read_flags "$@"
  harrow_attempt_job "$job" "${harrow_out:-runs/array-$SLURM_ARRAY_JOB_ID}/$index-$(harrow_job_name "$job")"
}
