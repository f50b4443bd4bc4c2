# @package _global_
# All twenty datasets and every budget, with the robust paper's EiNet settings.
scale:
  name: paper

  compared_seeds: 0,1,2,3,4,5,6,7,8,9

  # The robust study
  datasets: nltcs,msnbc,kdd,plants,baudio,jester,bnetflix,accidents,tretail,pumsb_star,dna,kosarek,msweb,book,tmovie,cwebkb,cr52,c20ng,bbc,ad
  budgets: 1,3,5
  latent_model: einet
  certified_datasets: ${scale.datasets}
  tradeoff_datasets: nltcs,plants,bnetflix,dna,tmovie,bbc
  tradeoff_budgets: 1,3,5
  image_dataset: binary_mnist
  image_epochs: 1000

  # The thesis
  tables: authent,diabetes,gesture,jungle,robot,segment,texture,vehicle,wdbc
  table_depths: 2,3,4
  depths: 2,3,4
  synthetic: synthetic_fewer_samples,synthetic,synthetic_more_samples,synthetic_more_informative,synthetic_no_redundant,synthetic_more_redundant
  seeds: 1,2,3
  images: mnist,fashion_mnist
  attacked_images: mnist,fashion_mnist
  digit_images: mnist
  corrupted_images: mnist
  image_models: cnn,conv_large,conv_small,dgc_large,dgc_small,rat_image
  image_optimizer: thesis
  image_norms: l2,linf
  growing_models: conv_small,dgc_small
  fewer_images: 540,5400
  fewer_images_steps: "null"
  searched_tables: ${scale.tables}
  repetitions: 10,20,30,40,50
  leaves: 4,6,8,10,12,14,16,18
  sums: 6,9,12,15,18,21

  # The defences
  defended_table: synthetic
  defence_eps: {synthetic: 0.5, mnist: 2.0}

  # The proofs
  proved_modes: discriminative,hybrid,generative,adversarial,robust,certified
  proved_norms: l2,linf
  proved_rows: {images: 10000, tables: 1000, conv: 200}
