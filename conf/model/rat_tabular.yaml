# A RAT-SPN with the thesis's sizes: Appendix C's for its nine tables, else Appendix D's.
defaults:
  - rat

name: rat_tabular
depth: 2
repetitions: ${oc.select:model.sizes.${dataset.name}.d${model.depth}.0,32}
leaves: ${oc.select:model.sizes.${dataset.name}.d${model.depth}.1,10}
sums: ${oc.select:model.sizes.${dataset.name}.d${model.depth}.2,6}
sizes: # repetitions, leaves and sums at each depth
  authent: {d2: [30, 4, 21]}
  diabetes: {d2: [40, 14, 9], d3: [10, 8, 12]}
  gesture: {d2: [10, 12, 6], d3: [50, 4, 12], d4: [50, 18, 21]}
  jungle: {d2: [20, 12, 6], d3: [10, 8, 15]}
  robot: {d2: [50, 18, 12], d3: [50, 12, 18], d4: [50, 16, 9]}
  segment: {d2: [40, 6, 9], d3: [40, 6, 21], d4: [40, 6, 21]}
  texture: {d2: [50, 10, 21], d3: [50, 16, 12], d4: [40, 16, 21]}
  vehicle: {d2: [50, 8, 12], d3: [50, 10, 21], d4: [50, 10, 21]}
  wdbc: {d2: [30, 14, 6], d3: [50, 16, 12], d4: [30, 12, 15]}
