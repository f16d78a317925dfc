"""`bench run --slurm`: the jobs go to a cluster as an array of tasks, through submitit."""
