#!/usr/bin/env bash
# Runs a command beside a throw-away single-node Slurm. Needs root and Debian's slurm-wlm, munge and iproute2.
# All of it lives in namespaces of its own: the only network there is loopback, and the daemons end with the command.
set -euo pipefail
PATH=$PATH:/usr/sbin

if [[ -z ${TOMOKIT_SLURM:-} ]]; then
    for program in slurmctld slurmd munged ip unshare; do
        command -v $program > /dev/null ||
            { echo "$program is missing: apt-get install slurm-wlm munge iproute2" >&2; exit 1; }
    done
    ((EUID == 0)) || { echo "slurmd needs root" >&2; exit 1; }
    TOMOKIT_SLURM=$(mktemp -d)
    export TOMOKIT_SLURM
    trap 'rm -rf "$TOMOKIT_SLURM"' EXIT
    unshare --net --uts --pid --fork --kill-child --mount --mount-proc "$0" "$@"
    exit
fi

trap 'exit 1' INT TERM HUP  # the first process of a namespace ignores signals that it has no handler for
home=$TOMOKIT_SLURM
chmod 755 "$home"
mkdir "$home/state" "$home/spool"
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, getaddrinfo tells Slurm that there is no IPv4
mungekey --create --keyfile "$home/munge.key"
munged --key-file "$home/munge.key" --socket "$home/munge.socket" --pid-file "$home/munged.pid" \
    --log-file "$home/munged.log" --seed-file "$home/munged.seed"

mount --types tmpfs none /etc/slurm  # seen only in here; Snakemake would hide SLURM_CONF from its jobs
cat > /etc/slurm/slurm.conf << EOF
ClusterName=tomokit
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdLogFile=$home/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1000
SchedulerParameters=batch_sched_delay=0,sched_interval=1
$(slurmd -C | head -1)
PartitionName=main Nodes=ALL Default=YES
EOF
slurmctld
slurmd

for _ in {1..30}; do
    if [[ $(sinfo --noheader --format %T) == idle ]]; then
        "$@"
        exit
    fi
    sleep 1
done
echo "Slurm did not start:" >&2
tail "$home"/*.log >&2
exit 1
