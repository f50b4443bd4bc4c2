# Job arrays on a SLURM cluster. Null leaves a choice to the cluster.
_target_: pcbench.sweep.launchers.slurm.Slurm
name: slurm
partition: null
account: null
qos: null
constraint: null
gpus: 0 # or 1
gpu_type: null
cpus: 2
memory_gb: 8
minutes: 240
requeues: 20 # how often one task may use up a job's time, and go on
array_parallelism: 64 # jobs at once, queued or running; each runs one task after another
array_size: null # null: the cluster's limit
setup: [] # shell commands before each job, such as `module load cuda`
poll_seconds: 15
patience_minutes: 5 # how long SLURM must call a request impossible before it is given up
