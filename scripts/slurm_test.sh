#!/usr/bin/env bash
# Starts a throwaway one-node SLURM on loopback, runs tests/slurm against it, and stops it.
# Arguments go to pytest. With `-- COMMAND...`, that command runs in place of the tests.
# Needs root and Debian's slurm-wlm and munge. Everything it makes is in a temporary folder.
set -euo pipefail
cd "$(dirname "$0")/.."

home=$(mktemp -d)
chmod 755 "$home"
export SLURM_CONF="$home/slurm.conf"
stop() {
  scancel --user "$(id -un)" 2>/dev/null || true
  jobs -p | xargs -r kill
  sleep 1
  jobs -p | xargs -r kill -KILL 2>/dev/null || true
  rm -rf "$home"
}
trap stop EXIT

mkdir "$home/state" "$home/spool"
mungekey --create --keyfile "$home/munge.key"
munged --foreground --force --key-file "$home/munge.key" --socket "$home/munge.socket" \
  --pid-file "$home/munged.pid" --seed-file "$home/munged.seed" 2>"$home/munged.log" &

cores=$(env -u OMP_NUM_THREADS nproc) # the node claims two more, for the jobs that only wait
cat >"$SLURM_CONF" <<CONF
ClusterName=octlib
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
# A requeued job is held back until its credential has expired.
AuthInfo=socket=$home/munge.socket,cred_expire=15
KillWait=10
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=node NodeHostname=127.0.0.1 NodeAddr=127.0.0.1 CPUs=$((cores + 2)) RealMemory=64000
PartitionName=main Nodes=node Default=YES State=UP
CONF
until [ -S "$home/munge.socket" ]; do sleep 0.1; done
slurmctld -D 2>"$home/slurmctld.log" &
slurmd -D -N node 2>"$home/slurmd.log" &
for _ in $(seq 60); do
  [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ] && break
  sleep 0.5
done
[ "$(sinfo --noheader --format %t)" = idle ] || { tail "$home"/*.log; exit 1; }

if [ "${1:-}" = -- ]; then
  "${@:2}"
else # side by side, since the tests of requeueing mostly wait
  timeout --kill-after 10 400 "${PYTHON:-.venv/bin/python}" -m pytest tests/slurm --numprocesses 4 "$@" ||
    { tail -n 40 "$home"/*.log; exit 1; }
fi
