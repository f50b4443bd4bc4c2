defaults:
  - _self_
  - dataset: binary_digits
  - optimizer: adam
  - stopping: circuit
  - model: rat
  - mode: generative
  - attack: none
  - trainer: default
  - launcher: local
  - experiment: null
  - scale: laptop
  - override hydra/sweeper: cells

h: 1 # how many bits or categories of a row may change
eps: 0.3 # how far its numbers may move, in threat.units
norm: l2 # l2 or linf
threat:
  fixed: [] # columns that no attack, proof or training adversary may change
  units: std # a distance of 1: std, range, or raw amounts by column, as in {fare:10,age:2}
samples: null # test rows to attack; null: all for a Hamming attack or corruption, else 1,000
seed: 0
dry_run: false # only print the plan
report: false # run pcbench-report at the end
select: null # report the settings that this picks, such as valid/ll or valid/attacked_accuracy
select_for_each: [] # settings whose every value gets a winner of its own

# Every option of a group accepts these. pcbench.default marks a value that nobody has chosen, which
# a class of your own with a setting of the same name does not get.
mode:
  h: ${pcbench.default:${h}}
  lam: ${pcbench.default:1.0} # the weight of the robust term in mode=regularized
  adversary: ${pcbench.default:null} # greedy or exact; null: exact where the model allows it
  eps: ${pcbench.default:${eps}}
  norm: ${pcbench.default:${norm}}
  steps: ${pcbench.default:7} # of the PGD that trains on numbers
  weight: ${pcbench.default:0.9} # the discriminative share of mode=hybrid
  label_smoothing: ${pcbench.default:0.0} # of every cross-entropy loss

attack:
  h: ${pcbench.default:${h}}
  eps: ${pcbench.default:${eps}}
  norm: ${pcbench.default:${norm}}
  samples: ${pcbench.default:${samples}}
  transfers: ${pcbench.default:true} # also score the points found against the generative model
  query: ${pcbench.default:50} # the percentage of query variables in attack=evidence
  source: ${pcbench.default:${oc.select:scale.mnist_c_source,official}} # or generated

optimizer:
  batch_size: 100 # null: a hundredth of the training rows, from 100 to 1,000

paths:
  data: ${oc.env:PCBENCH_DATA,null} # searched first, never written to
  cache: null # for downloads; null: the user's cache folder
  store: ${oc.env:PCBENCH_STORE,null} # null: multirun/store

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
      trainer takes Lightning's other arguments too, as in trainer.gradient_clip_val=1, and adam takes
      weight_decay, betas, eps and amsgrad. Any other of torch's optimisers works like this:
      optimizer._target_=torch.optim.SGD +optimizer.momentum=0.9
