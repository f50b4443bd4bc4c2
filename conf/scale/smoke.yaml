# @package _global_
# Seconds, on bundled data. It shows that an experiment runs; its figures mean nothing.
scale:
  name: smoke

  compared_seeds: "0"

  # The robust study
  datasets: binary_digits
  budgets: "3"
  latent_model: rat
  certified_datasets: binary_digits
  tradeoff_datasets: binary_digits
  tradeoff_budgets: 1,3
  image_dataset: binary_digits
  image_epochs: 1

  # The thesis
  tables: wdbc
  table_depths: "2"
  depths: "2"
  synthetic: synthetic_fewer_samples
  seeds: 1,2
  images: digits
  attacked_images: digits
  digit_images: digits
  corrupted_images: large_digits
  image_models: cnn,dgc_small
  image_optimizer: thesis
  image_norms: l2
  growing_models: dgc_small
  fewer_images: "100"
  fewer_images_steps: 2
  mnist_c_source: generated
  attack_steps: 3 # of cw, hsj, boundary and opt
  searched_tables: wdbc
  repetitions: 2,3
  leaves: "4"
  sums: "6"

  # The defences
  defended_table: synthetic_fewer_samples

  # The proofs
  proved_modes: generative,certified
  proved_norms: l2
  proved_rows: {images: 4, tables: 4, conv: 1}

trainer:
  max_epochs: 1
  limit_train_batches: 2

samples: 8
