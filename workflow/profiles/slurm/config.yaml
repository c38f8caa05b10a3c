executor: slurm
jobs: 100
retries: 2  # each asks for twice the memory
rerun-incomplete: true
keep-going: true
latency-wait: 60
default-resources:
  runtime: 120  # minutes
  # slurm_account: my-account
  # slurm_partition: my-partition
