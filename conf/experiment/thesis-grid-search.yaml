# @package _global_
# The search for Appendix C's sizes, by validation accuracy.
select: valid/accuracy
select_for_each: [model.depth]

hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/${hydra.runtime.choices.experiment}/${scale.name}
  sweeper:
    params:
      dataset: ${scale.searched_tables}
      model: rat
      mode: generative
      model.depth: ${scale.depths}
      model.repetitions: ${scale.repetitions}
      model.leaves: ${scale.leaves}
      model.sums: ${scale.sums}
