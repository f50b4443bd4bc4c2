defaults:
  - _self_
  - dataset: binary_digits
  - optimizer: adam
  - model: rat
  - mode: generative
  - attack: none
  - trainer: default
  - launcher: local
  - experiment: null
  - scale: laptop
  - override hydra/sweeper: cells

h: 1 # the Hamming budget
eps: 0.3 # the budget on continuous data, in standardised units
norm: l2 # l2 or linf
seed: 0
dry_run: false # only print the plan
report: false # run pcbench-report at the end

mode:
  h: ${h}
  lam: 1.0 # the weight of the robust term in mode=regularized
  adversary: null # greedy or exact; null: exact where the model allows it
  eps: ${eps}
  norm: ${norm}
  steps: 7 # of the PGD that trains on continuous data
  weight: 0.9 # the discriminative share of mode=hybrid
  label_smoothing: 0.0 # of every cross-entropy loss

attack:
  h: ${h}
  eps: ${eps}
  norm: ${norm}
  samples: null # null: every test row for a Hamming attack or corruption, else 1,000
  transfers: true # also score the points found against the generative model
  query: 50 # the percentage of query variables in attack=evidence
  source: official # of attack=mnist_c: official or generated

# An epoch improves if its validation loss beats the best so far by more than min_delta.
stopping:
  min_delta: 0.005
  halve_after: 1 # epochs without improvement
  stop_after: 4
  min_batches: 1 # shorter epochs are counted together

paths:
  data: ${oc.env:PCBENCH_DATA,null} # searched first, never written to
  cache: null # for downloads; null: the user's cache folder
  store: ${oc.env:PCBENCH_STORE,multirun/store}

wandb:
  mode: ${oc.env:WANDB_MODE,offline} # offline, online or disabled
  project: ${oc.env:WANDB_PROJECT,pcbench}
  entity: ${oc.env:WANDB_ENTITY,null}
  upload_examples: false # attacked test rows and their adversarial examples
  upload_weights: false

hydra:
  run:
    dir: multirun/single/${pcbench.cell_folder:}
  sweep:
    dir: multirun/${pcbench.sweep_folder:${hydra.overrides.task}}
  job:
    name: pcbench
  job_logging: &logging
    formatters:
      simple:
        format: "%(message)s"
    root:
      level: WARNING
    loggers:
      pcbench:
        level: INFO
  hydra_logging: *logging
  help:
    app_name: pcbench
    template: |
      pcbench measures and improves the robustness of probabilistic circuits.

      One cell:  pcbench dataset=binary_digits mode=robust attack=greedy h=3
      A grid:    pcbench -m dataset=wdbc mode=baseline,generative attack=fgm norm=l2,linf
      Compare:   pcbench-report multirun/FOLDER
      Your data: pcbench experiment=compare dataset.path=FILE dataset.label=COLUMN

      == Groups (group=option) ==
      $APP_CONFIG_GROUPS
      == Settings (key.subkey=value) ==
      $CONFIG
