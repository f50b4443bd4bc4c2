# @package _global_
# Real data and default settings, on few enough cells for two cores.
scale:
  name: laptop

  compared_seeds: 0,1,2,3,4

  # The robust study
  datasets: plants,bnetflix,dna,tmovie,bbc
  budgets: "3"
  latent_model: rat
  certified_datasets: nltcs,plants,bnetflix,dna,tmovie,bbc
  tradeoff_datasets: dna
  tradeoff_budgets: 1,3,5
  image_dataset: binary_mnist
  image_epochs: 4

  # The thesis
  tables: authent,diabetes,gesture,jungle,robot,segment,texture,vehicle,wdbc
  table_depths: 2,3,4
  depths: "2" # where models are also attacked, or trained many times
  synthetic: synthetic_fewer_samples,synthetic,synthetic_more_samples,synthetic_more_informative,synthetic_no_redundant,synthetic_more_redundant
  seeds: 1,2,3
  images: mnist,fashion_mnist
  attacked_images: mnist
  digit_images: mnist
  corrupted_images: mnist
  image_models: cnn,conv_small,dgc_small,rat_image
  image_optimizer: adam
  image_norms: l2
  epochs:
    mnist: &epochs {baseline: 3, discriminative: 6, generative: 4}
    fashion_mnist: *epochs
  more_epochs: # its validation accuracy is 0.899 after 4 epochs, and 0.907 after 12
    mnist: {dgc_small: {generative: 12}}
  samples: {cw: 10, ensemble: 10, hsj: 20, fgm: 100, pgd: 100, min_norm: 100, noise: 2000, mnist_c: 1000}
  growing_models: conv_small,dgc_small
  fewer_images: 540,5400
  fewer_images_steps: 1080
  searched_tables: diabetes,segment,vehicle
  repetitions: 10,50
  leaves: 4,18
  sums: 6,21

  # The defences
  defended_table: synthetic
  defence_eps: {synthetic: 0.5, mnist: 2.0}
  defence_epochs: {mnist: 6}
  defence_samples: 200

  # The proofs
  proved_modes: discriminative,hybrid,generative,adversarial,robust,certified
  proved_norms: l2,linf
  proved_rows: {images: 10000, tables: 50, conv: 20}
